// A throwaway home with real DSH, real Claude Code and the scripted model. Nothing is inherited but a PATH.
import { execFile, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { AGENTS } from './live-agents.mjs'
import { startModel } from './model.mjs'
import { StoredLogs } from './stored-logs.mjs'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const GANGWAY = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target', process.env.BUILD ?? 'debug', 'gangway')

/** Polls until `attempt` neither throws nor returns something falsy. */
export async function eventually(attempt, patience = Number(process.env.PATIENCE_MS ?? 30_000) * 2) {
  const deadline = Date.now() + patience
  for (;;) {
    try {
      const value = await attempt()
      if (value) return value
      throw new Error(`still false: ${attempt}`)
    } catch (error) {
      if (Date.now() > deadline) throw error
    }
    await sleep(50)
  }
}

export class World {
  /** A test that fails may leave one running, which would hang the suite. */
  #everyDsh = []
  #logs

  /** `agents` names those that are installed beside Claude Code. */
  static async create({ install = true, agents = [], env, config, fallback, title } = {}) {
    const world = new World()
    world.home = realpathSync(mkdtempSync(join(tmpdir(), 'gangway-')))
    world.dshHome = join(world.home, '.dsh')
    world.#logs = new StoredLogs(join(world.dshHome, 'sessions'))
    world.model = await startModel({ fallback, title })
    world.env = {
      HOME: world.home,
      DSH_HOME: world.dshHome,
      TMPDIR: world.folder('tmp'),
      PATH: `${world.folder('bin')}:${join(ROOT, '.local/bin')}:/usr/bin:/bin`,
      LANG: 'C.UTF-8',
      // DSH and the agents that run on Node then start sooner.
      NODE_COMPILE_CACHE: join(ROOT, '.local/agents/cache'),
      DSH_TELEMETRY_MODE: 'DISABLED',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      ...world.model.env,
      ...env,
    }
    for (const agent of agents) world.installAgent(agent)
    if (install) {
      await world.must(GANGWAY, ['install'])
      world.configure(config)
    }
    return world
  }

  /** Puts an agent on the PATH, and writes its settings with `more` added. */
  installAgent(agent, more) {
    for (const name of agent === 'claude' ? [] : [agent, 'node']) {
      rmSync(join(this.home, 'bin', name), { force: true })
      symlinkSync(join(ROOT, '.local/agents', name), join(this.home, 'bin', name))
    }
    AGENTS[agent].setUp(this, `${this.model.origin}/${agent}`, more)
  }

  /** Sets the plugin's settings for the next start of DSH. */
  configure(config, rows) {
    if (this.dsh && isRunning(this.dsh.child.pid))
      throw new Error('A running DSH reloads the plugin, and has no routes meanwhile. Use `reconfigure`.')
    this.#writePatch(config, rows)
  }

  /** The profile's own patch, with DSH's first-run notice already seen. */
  #writePatch(config, rows = []) {
    const seen = { id: 'ui-settings-general', config: { welcomeNoticeVersion: '2026-09-28.1' } }
    const patch = [seen, ...(config ? [{ id: 'gangway', config }] : []), ...rows]
    this.write('.dsh/profiles/web/cordis.patch.yml', patch.map((row) => `- ${JSON.stringify(row)}\n`).join(''))
  }

  folder(name) {
    const path = resolve(this.home, name)
    mkdirSync(path, { recursive: true })
    return path
  }

  write(name, content, options) {
    const path = resolve(this.home, name)
    this.folder(dirname(path))
    writeFileSync(path, content, options)
    return path
  }

  read(name) {
    return readFileSync(resolve(this.home, name), 'utf8')
  }

  run(program, args, { cwd = this.home, env } = {}) {
    return new Promise((done) => {
      const options = { cwd, env: { ...this.env, ...env }, maxBuffer: 1 << 30 }
      const child = execFile(program, args, options, (error, stdout, stderr) =>
        done({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
      )
      child.stdin.end()
    })
  }

  async must(program, args, options) {
    const { status, stdout, stderr } = await this.run(program, args, options)
    if (status !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${status}: ${stdout}${stderr}`)
    return stdout
  }

  gangway(...args) {
    return this.run(GANGWAY, args)
  }

  async json(...args) {
    const { stdout, stderr } = await this.gangway(...args, '--json')
    if (!stdout) throw new Error(stderr)
    return JSON.parse(stdout)
  }

  /** A turn of the real `claude` outside DSH. Returns its session's id. */
  async claude(cwd, prompt, ...args) {
    // Any entry point but the SDK's puts a session into Claude's picker, as a terminal's is.
    const env = { CLAUDE_CODE_ENTRYPOINT: 'terminal' }
    const flags = ['-p', prompt, '--output-format=json', '--permission-mode=acceptEdits', ...args]
    return JSON.parse(await this.must('claude', flags, { cwd, env })).session_id
  }

  /** The file of each session that has a log, by id. */
  logs() {
    return this.#logs.paths()
  }

  /** The events that DSH has stored so far, of one type or all. */
  events(sessionId, type) {
    return this.#logs.events(sessionId).filter((event) => !type || event.type === type)
  }

  /** Waits for a session's nth turn to end, and returns why it did. */
  turnEnd(sessionId, turn) {
    return eventually(() => this.events(sessionId, 'turn/end').find(({ data }) => data.turn === turn)?.data.reason)
  }

  /** Sends a prompt, and returns why its turn ended. Turns from a terminal may come before it. */
  async ask(sessionId, prompt) {
    const before = this.logs().has(sessionId) ? this.events(sessionId) : []
    const turns = before.filter(({ type }) => type === 'turn/start').length
    await this.dsh.prompt(sessionId, prompt)
    return eventually(() => {
      let isOutside = false
      for (const { type, data } of this.events(sessionId).slice(before.length)) {
        if (type === 'turn/start') isOutside = false
        // An import's ids are UUIDs of version 5.
        isOutside ||= type === 'user/message' && data.source.kind === 'user' && data.id[14] === '5'
        if (type === 'turn/end' && !isOutside && data.turn > turns) return data.reason
      }
    })
  }

  /** Picks an agent's default model, or `dsh`'s, as the picker does. */
  async pick(sessionId, agent) {
    this.catalog ??= await this.dsh.rpc('session/modelCatalog', {})
    const { provider, model } =
      agent === 'dsh' ? this.catalog.default : { provider: AGENTS[agent]?.mode ?? agent, model: 'default' }
    await this.dsh.rpc('session/selectModel', { request: { sessionId, provider, model } })
  }

  /** Waits until an agent has listed its models. */
  async models(mode) {
    const listed = async () => (await this.dsh.rpc('session/modelCatalog', {})).groups.find(({ id }) => id === mode)
    await eventually(async () => (await listed()).models.length > 1)
    return (await listed()).models
  }

  /** Gangway's own rows in a session's chat. */
  notices(sessionId) {
    const commands = this.events(sessionId, 'command/run').map(({ data }) => data)
    return commands.filter(({ name }) => name === 'gangway').map(({ args }) => JSON.parse(args))
  }

  /** As Claude Code does with old ones. */
  deleteTranscript(claudeId) {
    const root = `${this.home}/.claude/projects`
    for (const project of readdirSync(root)) rmSync(`${root}/${project}/${claudeId}.jsonl`, { force: true })
  }

  /** Presses Stop, and waits for the turn to end. */
  async stop(sessionId) {
    const turn = this.events(sessionId, 'turn/start').length
    await this.dsh.rpc('session/cancel', { request: { sessionId } })
    return this.turnEnd(sessionId, turn)
  }

  #registry() {
    return JSON.parse(this.read('.dsh/storages/workspace.json'))
  }

  /** The ids of the archived sessions, sorted. */
  archived() {
    return this.#registry().global.archivedSessionIds.toSorted()
  }

  /** The ids of the sessions in a folder's Workspace, newest first, or nothing if it has none. */
  members(path) {
    return Object.values(this.#registry().tables.workspaces).find((workspace) => workspace.path === path)?.sessionIds
  }

  /** Imports through DSH Web, and returns the report. */
  import(keys, options) {
    return this.dsh.json('/session-import/import', { selections: [keys].flat(), ...options })
  }

  /** A conversation's row in `gangway list`. */
  async row(key, ...flags) {
    return (await this.json('list', ...flags)).sessions.find((row) => row.key === key)
  }

  /** What the person and the model said in a session, as `role: text` lines. */
  said(sessionId) {
    return this.events(sessionId)
      .map(({ type, data }) => (type === 'user/message' ? data : type === 'assistant/message' && data.message))
      .filter((message) => ['user', 'model'].includes(message?.source?.kind))
      .flatMap(({ role, content }) =>
        content.filter((it) => it.type === 'text' && it.text).map((it) => `${role}: ${it.text}`),
      )
  }

  prompts(sessionId) {
    return this.said(sessionId).flatMap((line) => (line.startsWith('user: ') ? line.slice(6) : []))
  }

  /** Each call of a session, with its result. */
  calls(sessionId) {
    const results = this.events(sessionId, 'tool/result').map(({ data }) => data)
    return this.events(sessionId, 'tool/call').map(({ data: { name, arguments: input, callId } }) => {
      const { message, meta } = results.find((result) => result.message.toolCallId === callId) ?? {}
      const text = message?.content.map((block) => block.text ?? '').join('')
      return { name, input: JSON.parse(input), text, meta, isError: message?.isError }
    })
  }

  async startDsh() {
    this.dsh = await Dsh.start(this)
    this.#everyDsh.push(this.dsh)
    return this.dsh
  }

  /** What every DSH of this world has printed. */
  get output() {
    return this.#everyDsh.map((dsh) => dsh.output).join('')
  }

  async restartDsh() {
    await this.dsh.stop()
    return this.startDsh()
  }

  /** Changes the plugin's settings in the running DSH, and waits for its new engine. */
  async reconfigure(config, rows) {
    await this.unloadPlugin(config, rows)
    await eventually(async () => (await this.dsh.fetch('/session-adopt/status')).ok)
  }

  /** As `reconfigure`, for settings with which the plugin may not load again. */
  async unloadPlugin(config, rows) {
    const before = this.dsh.enginePid()
    this.#writePatch(config, rows)
    await eventually(() => !isRunning(before))
  }

  /** Restarts DSH, and has it open each session, which fails for a log that its strict reader refuses. */
  async reopen(...sessionIds) {
    await this.restartDsh()
    for (const sessionId of sessionIds) await this.dsh.rpc('commands/list', { agentId: sessionId })
  }

  /** Writes Claude Code's user settings. */
  claudeSettings(settings) {
    this.write('.claude/settings.json', JSON.stringify(settings))
  }

  async close() {
    await Promise.all(this.#everyDsh.map((dsh) => dsh.stop()))
    this.model.close()
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 })
  }
}

class Dsh {
  output = ''

  static async start(world) {
    const dsh = new Dsh()
    // The plugin brings what this build of DSH needs for its Workspaces.
    const hasPlugin = existsSync(join(world.dshHome, 'profiles/web/node_modules/dsh-gangway'))
    const overlay = hasPlugin ? [] : ['--patch', join(ROOT, 'plugin/pypi-overlay.yml')]
    const [program, ...args] = world.dshCommand ?? ['dsh', 'web', ...overlay, '--no-open', '--port', '0']
    const spawnedAt = performance.now()
    dsh.child = spawn(program, args, { cwd: world.home, env: world.env, stdio: ['ignore', 'pipe', 'pipe'] })
    dsh.exited = once(dsh.child, 'exit')
    for (const stream of [dsh.child.stdout, dsh.child.stderr]) stream.on('data', (text) => (dsh.output += text))
    const started = () => /dsh web: (\S+)/.exec(dsh.output)?.[1]
    dsh.child.stdout.on('data', () => (dsh.startMs ??= started() && performance.now() - spawnedAt))
    await Promise.race([eventually(() => started() || dsh.child.exitCode !== null, 90_000), dsh.exited])
    dsh.url = started()
    if (!dsh.url) throw new Error(`DSH did not start: ${dsh.output}`)
    dsh.origin = new URL(dsh.url).origin
    dsh.cookie = (await fetch(dsh.url, { redirect: 'manual' })).headers.get('set-cookie').split(';')[0]
    return dsh
  }

  /** A signed-in request: a POST of JSON if there is a body. */
  fetch(path, body, headers) {
    const post = body === undefined ? {} : { method: 'POST', body: JSON.stringify(body) }
    return fetch(this.origin + path, {
      ...post,
      // On a busy machine, DSH may close an idle connection just as it is used again.
      headers: { connection: 'close', cookie: this.cookie, 'content-type': 'application/json', ...headers },
    })
  }

  async json(path, body) {
    return (await this.fetch(path, body)).json()
  }

  /** The lines of a streamed reply. */
  async lines(path, body) {
    const text = await (await this.fetch(path, body, { accept: 'application/x-ndjson' })).text()
    return text.trimEnd().split('\n').map(JSON.parse)
  }

  async rpc(method, args) {
    const { result } = await this.json(`/api/${method}`, {
      type: 'client-request',
      rpcId: '1',
      method,
      payload: { args },
    })
    if (!result.ok) throw new Error(`${method}: ${result.error.code}: ${result.error.message}`)
    return result.value
  }

  async workspace(path) {
    return (await this.rpc('workspace/create', { request: { path } })).workspace
  }

  /** A blank session in a folder's Workspace. */
  async newSession(path, agentPreset = 'claude-code') {
    const { workspaceId } = await this.workspace(path)
    return (await this.rpc('session/create', { request: { workspaceId, agentPreset } })).sessionId
  }

  async sessions() {
    return (await this.rpc('session/list', { _request: {} })).items
  }

  prompt(sessionId, content, mode = 'queue') {
    const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content
    return this.rpc('session/prompt', { request: { requestId: randomUUID(), sessionId, mode, content: blocks } })
  }

  /** Attaches a file, and returns the block that stands for it in a prompt. */
  async upload(agentId, name, text) {
    const request = { name, data: Buffer.from(text).toString('base64') }
    return { type: 'file', receiptId: (await this.rpc('fileUploads/upload', { agentId, request })).receiptId }
  }

  /** One of DSH's own slash commands. */
  command(agentId, line) {
    return this.rpc('commands/execute', { agentId, line, submittedAttachments: [] })
  }

  async commands(agentId) {
    return (await this.rpc('commands/list', { agentId })).map(({ name }) => name)
  }

  enginePid() {
    return childrenOf(this.child.pid).find((pid) => commandOf(pid)[1] === 'engine')
  }

  /** Every process below the engine. */
  agentPids() {
    const all = parentage()
    const below = (pid) => childrenOf(pid, all).flatMap((child) => [child, ...below(child)])
    return below(this.enginePid())
  }

  /** The processes that hold a conversation. */
  claudePids() {
    return childrenOf(this.enginePid()).filter((pid) => commandOf(pid).some((it) => /^--(resume|session-id)=/.test(it)))
  }

  async stop(signal = 'SIGTERM') {
    this.child.kill(signal)
    await this.exited
  }
}

function proc(path) {
  try {
    return readFileSync(`/proc/${path}`, 'utf8')
  } catch {
    return ''
  }
}

export const commandOf = (pid) => proc(`${pid}/cmdline`).split('\0')

export const isRunning = (pid) => commandOf(pid)[0] !== ''

/** Each process's id with its parent's. */
const parentage = () =>
  readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid))
    .map((pid) => [Number(pid), Number(/.*\) . (\d+)/s.exec(proc(`${pid}/stat`))?.[1])])

export const childrenOf = (parent, all = parentage()) => all.flatMap(([pid, its]) => (its === parent ? pid : []))
