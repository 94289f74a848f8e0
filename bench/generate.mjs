// Seeded stores with the shapes of real ones: skewed sizes, split responses, images and compactions.

import { closeSync, existsSync, mkdirSync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { PIXEL } from '../tests/support/pi.mjs'
import { seeded } from '../tests/support/random.mjs'
import { ROOT } from '../tests/support/world.mjs'

export const RARE_WORD = 'Quokkaberry'
const WORDS =
  `the a of to in function const return import cart total price "name": {} => if (error) test passed src/index.js
  购物车 价格 \n \n\t build request value should config line file update 42 null async`.split(/ +/)

export class Writer {
  bytes = 0
  #pending = []
  #count = 0

  constructor(seed) {
    this.random = seeded(seed)
    this.prose = Array.from({ length: 200_000 }, () => this.random.pick(WORDS)).join(' ')
    this.time = 1_780_000_000_000
  }

  /** Log-normal, with this mean. */
  skewed(mean) {
    const normal = Math.sqrt(-2 * Math.log(1 - this.random.next())) * Math.cos(2 * Math.PI * this.random.next())
    return Math.ceil(mean * Math.exp(normal - 0.5))
  }

  text(mean) {
    const start = this.random.below(this.prose.length / 2)
    return `. ${this.prose.slice(start, start + this.skewed(mean))}`
  }

  uuid() {
    const hex = (value, digits) => value.toString(16).padStart(digits, '0')
    return `${hex(this.random.below(2 ** 32), 8)}-0000-4000-8000-${hex(++this.#count, 12)}`
  }

  tick() {
    this.time += 500
    return new Date(this.time).toISOString()
  }

  line(record) {
    const text = `${JSON.stringify(record)}\n`
    this.bytes += Buffer.byteLength(text)
    if (this.#pending.push(text) > 2000) this.#flush()
  }

  /** Calls `turn` until the file has `size` bytes. */
  file(path, size, turn) {
    mkdirSync(dirname(path), { recursive: true })
    Object.assign(this, { descriptor: openSync(path, 'w'), bytes: 0 })
    for (let n = 0; this.bytes < size; n++) turn(n)
    this.#flush()
    closeSync(this.descriptor)
  }

  #flush() {
    writeSync(this.descriptor, this.#pending.splice(0).join(''))
  }
}

/** `progress` is how many progress records a command has. */
export function claudeSession(
  out,
  home,
  size,
  { cwd = `/home/you/project-${out.random.below(20)}`, progress = 0, word = '', images = true, compacts = true } = {},
) {
  const sessionId = out.uuid()
  let leaf = null
  const add = (type, fields, before) => {
    const [parentUuid, uuid] = [leaf, out.uuid()]
    leaf = uuid
    const session = { userType: 'external', entrypoint: 'cli', cwd, sessionId, version: '2.1.358', gitBranch: 'main' }
    out.line({ parentUuid, isSidechain: false, ...before, type, ...fields, uuid, timestamp: out.tick(), ...session })
  }
  const user = (content, fields) => add('user', { message: { role: 'user', content }, ...fields })
  const reply = (...blocks) => {
    const usage = {
      input_tokens: 12,
      cache_creation_input_tokens: 900,
      cache_read_input_tokens: 48_000,
      output_tokens: 230,
    }
    const message = { model: 'claude-opus-5-6', id: `msg_${out.uuid()}`, type: 'message', role: 'assistant' }
    const stop_reason = blocks.at(-1).type === 'tool_use' ? 'tool_use' : 'end_turn'
    for (const block of blocks) add('assistant', {}, { message: { ...message, content: [block], stop_reason, usage } })
  }
  out.file(join(home, '.claude/projects', cwd.replace(/[^A-Za-z0-9]/g, '-'), `${sessionId}.jsonl`), size, (turn) => {
    const prompt = `${out.text(200)} ${turn === 0 ? word : ''}`
    const data = Buffer.concat([Buffer.from(PIXEL, 'base64'), Buffer.from(out.text(60_000))]).toString('base64')
    const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data } }
    user(images && out.random.next() < 0.03 ? [image, { type: 'text', text: prompt }] : prompt)
    for (let step = out.skewed(4); step > 0 && out.bytes < size; step--) {
      const [id, stdout] = [`toolu_${out.uuid()}`, out.text(2000)]
      const thinking = { type: 'thinking', thinking: out.text(500), signature: 'c2ln'.repeat(80) }
      reply(thinking, { type: 'tool_use', id, name: 'Bash', input: { command: out.text(60), description: 'Run it' } })
      for (let n = 0; n < progress; n++) {
        const data = { type: 'bash_progress', output: out.text(200), fullOutput: out.text(800), elapsedTimeSeconds: n }
        add('progress', { data, toolUseID: `bash-progress-${n}`, parentToolUseID: id })
      }
      user([{ tool_use_id: id, type: 'tool_result', content: stdout }], {
        toolUseResult: { stdout, stderr: '', interrupted: false },
      })
    }
    reply({ type: 'text', text: out.text(600) })
    out.line({ type: 'last-prompt', lastPrompt: prompt.slice(0, 200), sessionId })
    if (!compacts || turn % 50 < 49) return
    const logicalParentUuid = leaf
    leaf = null
    add('system', { subtype: 'compact_boundary', logicalParentUuid, compactMetadata: { trigger: 'auto' } })
    user(out.text(6000), { isCompactSummary: true })
  })
  return sessionId
}

/** A rollout from before pagination, which is the slower kind to read. */
export function codexThread(out, home, size) {
  const id = out.uuid()
  const add = (type, payload) => out.line({ timestamp: out.tick(), type, payload })
  const message = (role, type, text) => ({ type: 'message', role, content: [{ type, text }] })
  const prompts = []
  out.file(join(home, `.codex/sessions/2026/06/01/rollout-2026-06-01T00-00-00-${id}.jsonl`), size, (turn) => {
    if (turn === 0) add('session_meta', { id, cwd: '/home/you/project', source: 'cli', instructions: out.text(20_000) })
    const [prompt, answer] = [out.text(200), out.text(600)]
    add('turn_context', { cwd: '/home/you/project', model: 'gpt-5.5', approval_policy: 'never' })
    add('response_item', message('user', 'input_text', prompt))
    add('event_msg', { type: 'user_message', message: prompt })
    prompts.push(message('user', 'input_text', prompt))
    for (let step = out.skewed(6); step > 0; step--) {
      const [call_id, output] = [`call_${out.uuid()}`, out.text(6000)]
      const summary = [{ type: 'summary_text', text: out.text(200) }]
      add('response_item', { type: 'reasoning', summary, encrypted_content: 'gAAAAB'.repeat(out.skewed(400)) })
      add('response_item', {
        type: 'function_call',
        name: 'exec_command',
        arguments: JSON.stringify({ cmd: out.text(60) }),
        call_id,
      })
      const usage = { input_tokens: 48_000, cached_input_tokens: 47_000, output_tokens: 230, total_tokens: out.time }
      add('event_msg', { type: 'token_count', info: { total_token_usage: usage, last_token_usage: usage } })
      add('event_msg', { type: 'exec_command_end', call_id, aggregated_output: output, exit_code: 0 })
      add('response_item', {
        type: 'function_call_output',
        call_id,
        output: `Process exited with code 0\nOutput:\n${output}`,
      })
    }
    add('response_item', message('assistant', 'output_text', answer))
    add('event_msg', { type: 'agent_message', message: answer })
    if (turn % 20 === 19) add('compacted', { message: out.text(6000), replacement_history: prompts.slice(-300) })
  })
  return id
}

/** A home that is generated once, and kept between runs. */
export function generated(name, fill) {
  const home = join(ROOT, '.local/bench', name)
  if (!existsSync(join(home, 'complete'))) {
    rmSync(home, { recursive: true, force: true })
    fill(new Writer(name.length), home)
    writeFileSync(join(home, 'complete'), '')
  }
  return home
}

export const manySessions = (count) =>
  generated(`sessions-${count}`, (out, home) => {
    for (let n = 0; n < count; n++)
      claudeSession(out, home, out.skewed(170_000), { word: n % 1000 === 500 ? RARE_WORD : '' })
  })
