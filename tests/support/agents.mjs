// Writes conversations as Claude Code, Codex, Gemini CLI and OpenCode store them. pi has a file of its own.

import { randomUUID } from 'node:crypto'
import { basename } from 'node:path'

class Session {
  id = randomUUID()
  records = []

  constructor(world, cwd, startedAt = Date.now() - 3_600_000) {
    Object.assign(this, { world, cwd, startedAt, time: startedAt })
  }

  withId(id) {
    return Object.assign(this, { id })
  }

  get key() {
    return `${this.source}:${this.id}`
  }

  tick() {
    this.time += 1000
    return new Date(this.time).toISOString()
  }

  turn(prompt, answer) {
    return this.user(prompt).assistant(answer)
  }

  saveLines(path, header) {
    const lines = [...(header ? [header] : []), ...this.records].map((record) => `${JSON.stringify(record)}\n`)
    this.path = this.world.write(path, lines.join(''))
    return this
  }
}

export class ClaudeSession extends Session {
  source = 'claude'
  leaf = null
  entrypoint = 'cli'

  add(type, fields) {
    const { leaf: parentUuid, id: sessionId, cwd, entrypoint } = this
    this.leaf = randomUUID()
    const envelope = { parentUuid, isSidechain: false, type, uuid: this.leaf, timestamp: this.tick() }
    this.records.push({ ...envelope, ...fields, entrypoint, cwd, sessionId, version: '2.1.358' })
    return this
  }

  label(type, fields) {
    this.records.push({ type, ...fields, sessionId: this.id })
    return this
  }

  user(content, fields) {
    return this.add('user', { message: { role: 'user', content }, ...fields })
  }

  /** One response, which has a line for each block. */
  assistant(...blocks) {
    const message = { id: `msg_${randomUUID()}`, type: 'message', role: 'assistant', model: 'claude-scripted' }
    const usage = { input_tokens: 100, output_tokens: 20 }
    for (const block of blocks) {
      const content = [typeof block === 'string' ? { type: 'text', text: block } : block]
      this.add('assistant', { message: { ...message, content, usage } })
    }
    return this
  }

  /** Parallel calls. Each result's parent is its own call. */
  shell(...commandsAndOutputs) {
    const calls = commandsAndOutputs
      .filter((_, at) => at % 2 === 0)
      .map((command) => ({
        type: 'tool_use',
        id: `toolu_${randomUUID()}`,
        name: 'Bash',
        input: { command },
      }))
    const lines = this.assistant(...calls).records.slice(-calls.length)
    for (const [at, { id }] of calls.entries()) {
      this.leaf = lines[at].uuid
      this.user([{ type: 'tool_result', tool_use_id: id, content: commandsAndOutputs[2 * at + 1] }])
    }
    return this
  }

  compact(summary) {
    const logicalParentUuid = this.leaf
    this.leaf = null
    this.add('system', { subtype: 'compact_boundary', logicalParentUuid, compactMetadata: { trigger: 'auto' } })
    return this.user(summary, { isCompactSummary: true })
  }

  save() {
    return this.saveLines(`.claude/projects/${this.cwd.replace(/[^A-Za-z0-9]/g, '-')}/${this.id}.jsonl`)
  }
}

export class CodexSession extends Session {
  source = 'codex'

  add(type, payload) {
    this.records.push({ timestamp: this.tick(), type, payload })
    return this
  }

  message(role, type, text) {
    return this.add('response_item', { type: 'message', role, content: [{ type, text }] })
  }

  user(text) {
    return this.add('turn_context', { model: 'gpt-scripted' }).message('user', 'input_text', text)
  }

  assistant(text) {
    return this.message('assistant', 'output_text', text)
  }

  shell(cmd, output) {
    const call_id = `call_${this.records.length}`
    this.add('response_item', {
      type: 'function_call',
      name: 'exec_command',
      call_id,
      arguments: JSON.stringify({ cmd }),
    })
    const text = `Wall time: 0 seconds\nProcess exited with code 0\nOutput:\n${output}`
    return this.add('response_item', { type: 'function_call_output', call_id, output: text })
  }

  /** A call in code mode, whose command only an event records. */
  script(cmd, output) {
    const call_id = `call_${this.records.length}`
    const input = `text(await tools.exec_command(${JSON.stringify({ cmd })}))`
    const item = {
      type: 'CommandExecution',
      command: ['/bin/bash', '-lc', cmd],
      aggregated_output: output,
      exit_code: 0,
    }
    this.add('response_item', { type: 'custom_tool_call', name: 'exec', call_id, input })
    this.add('event_msg', { type: 'item_completed', item })
    return this.add('response_item', { type: 'custom_tool_call_output', call_id, output })
  }

  save() {
    const timestamp = new Date(this.startedAt).toISOString()
    const header = { timestamp, type: 'session_meta', payload: { id: this.id, cwd: this.cwd, source: 'cli' } }
    return this.saveLines(`.codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-${this.id}.jsonl`, header)
  }
}

export class GeminiSession extends Session {
  source = 'gemini'

  add(type, fields) {
    this.records.push({ id: randomUUID(), timestamp: this.tick(), type, ...fields })
    return this
  }

  user(text) {
    return this.add('user', { content: [{ text }] })
  }

  assistant(content, fields) {
    return this.add('gemini', { content, model: 'gemini-scripted', ...fields })
  }

  shell(command, output) {
    const [id, name] = [`call_${this.records.length}`, 'run_shell_command']
    const result = [
      { functionResponse: { id, name, response: { output: `Output: ${output}\nProcess Group PGID: 7` } } },
    ]
    this.assistant('', { toolCalls: [{ id, name, args: { command }, status: 'success', result }] })
    return this.add('user', { content: result })
  }

  save() {
    const project = `.gemini/tmp/${basename(this.cwd)}`
    this.world.write(`${project}/.project_root`, this.cwd)
    const header = { sessionId: this.id, startTime: new Date(this.startedAt).toISOString(), kind: 'main' }
    return this.saveLines(`${project}/chats/session-2026-01-01T00-00-${this.id.slice(0, 8)}.jsonl`, header)
  }
}

/** In the store of JSON files. */
export class OpenCodeSession extends Session {
  source = 'opencode'
  id = `ses_${randomUUID().replaceAll('-', '').slice(0, 26)}`

  add(role, part) {
    this.records.push({
      id: `msg_${randomUUID()}`,
      role,
      time: { created: Date.parse(this.tick()), completed: this.time },
      modelID: 'open-scripted',
      part,
    })
    return this
  }

  user(text) {
    return this.add('user', { type: 'text', text })
  }

  assistant(text) {
    return this.add('assistant', { type: 'text', text })
  }

  shell(command, output) {
    const state = { status: 'completed', input: { command }, output, metadata: { exit: 0 } }
    return this.add('assistant', { type: 'tool', tool: 'bash', callID: `call_${this.records.length}`, state })
  }

  save() {
    const write = (path, value) => this.world.write(`.local/share/opencode/storage/${path}.json`, JSON.stringify(value))
    for (const { part, ...message } of this.records) {
      write(`message/${this.id}/${message.id}`, message)
      write(`part/${message.id}/prt_1`, part)
    }
    const time = { created: this.startedAt, updated: this.time }
    this.path = write(`session/global/${this.id}`, {
      id: this.id,
      title: this.records[0].part.text,
      directory: this.cwd,
      time,
    })
    return this
  }
}
