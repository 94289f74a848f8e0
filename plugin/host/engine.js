// The engine process: started with the plugin, started again if it dies or hangs, and ended with it.
import { spawn } from 'node:child_process'
import { EventEmitter, on } from 'node:events'
import { createInterface } from 'node:readline'
import { findExecutable, VERSION } from './executable.js'
import { CodedError, Peer } from './rpc.js'

/** @import { Context } from '../dsh.js' */
/** @import { EngineMethods, StartReply } from '../wire.js' */
/** @import { Handlers } from './rpc.js' */

const RESTART_DELAYS_MS = [100, 1_000, 5_000, 30_000]
/** A run this long counts as healthy, and the delays start over. */
const HEALTHY_MS = 60_000
const EXIT_PATIENCE_MS = 4_000
/** An engine that owes a reply is pinged this often, and killed after this many unanswered pings. */
const PING_EVERY_MS = 3_000
const MAX_MISSED_PINGS = 3

const ENGINE_DOWN = 'GANGWAY_ENGINE_DOWN'

/** @type {(error: unknown) => error is CodedError} */
export const isEngineDown = (error) => error instanceof CodedError && error.code === ENGINE_DOWN

/** @param {string} cause */
const down = (cause) =>
  new CodedError({
    code: ENGINE_DOWN,
    message: `Gangway's engine stopped (${cause}). It starts again by itself, so try again. If this repeats, run \`gangway install\` and restart DSH.`,
  })

export class Engine {
  /** @type {{ peer: Peer, started: Promise<StartReply>, stop(): Promise<void> } | undefined} */
  #run
  /** @type {NodeJS.Timeout | undefined} */
  #restart
  #executable = findExecutable()
  #deaths = 0
  #stopped = false
  #ctx
  #config
  #serve

  /**
   * @param {Context} ctx
   * @param {unknown} config
   * @param {(ended: AbortSignal) => Handlers} serve Makes the handlers for one run of the engine.
   */
  constructor(ctx, config, serve) {
    this.#ctx = ctx
    this.#config = config
    this.#serve = serve
  }

  /** Rejects if the engine cannot run, or refuses the configuration. */
  start() {
    return this.#running().started
  }

  /**
   * Calls reach the engine in the order in which they are made.
   * @template {keyof EngineMethods} Name
   * @param {Name} method
   * @param {EngineMethods[Name]['params']} params
   * @param {{ signal?: AbortSignal, onItem?: (item: EngineMethods[Name]['item']) => void }} [options]
   * @returns {Promise<EngineMethods[Name]['reply']>}
   */
  async call(method, params, options) {
    const { peer, started } = this.#running()
    await started
    return peer.call(method, params, options)
  }

  /**
   * Yields a call's items, and throws if it fails.
   * @template {keyof EngineMethods} Name
   * @param {Name} method
   * @param {EngineMethods[Name]['params']} params
   * @param {AbortSignal} signal
   * @returns {AsyncGenerator<EngineMethods[Name]['item']>}
   */
  async *stream(method, params, signal) {
    const emitter = new EventEmitter()
    const items = on(emitter, 'item', { close: ['end'] })
    const end = () => emitter.emit('end')
    const reply = this.call(method, params, { signal, onItem: (item) => emitter.emit('item', item) })
    reply.then(end, end)
    for await (const [item] of items) yield item
    await reply
  }

  async stop() {
    this.#stopped = true
    clearTimeout(this.#restart)
    await this.#run?.stop()
  }

  #running() {
    if (this.#stopped) throw down('the plugin was unloaded')
    this.#run ??= this.#spawn()
    return this.#run
  }

  #spawn() {
    clearTimeout(this.#restart)
    const since = Date.now()
    const child = spawn(this.#executable, ['engine'], { windowsHide: true })
    // `dsh web` prints nothing that goes to DSH's own logger.
    createInterface({ input: child.stderr }).on('line', (line) => console.warn(`Gangway: ${line.trim()}`))
    const ended = new AbortController()
    const kill = () => child.kill('SIGKILL')
    const peer = new Peer(child.stdout, child.stdin, this.#serve(ended.signal), kill)
    // Count missed pings, not elapsed time, so that a sleeping machine or a busy DSH does not look like a stuck engine.
    let missedPings = 0
    child.stdout.on('data', () => (missedPings = 0))
    const watchdog = setInterval(() => {
      if (!peer.hasOpenCalls) return
      if (++missedPings > MAX_MISSED_PINGS) kill()
      else peer.call('engine/ping', null).catch(() => {})
    }, PING_EVERY_MS).unref()
    const exited = new Promise((resolve) => {
      child.on('error', (error) => resolve(error.message))
      child.on('close', (status, signal) => resolve(signal ?? `exit status ${status}`))
    }).then((cause) => {
      this.#run = undefined
      clearInterval(watchdog)
      peer.close(down(cause))
      ended.abort()
      this.#deaths = Date.now() - since < HEALTHY_MS ? this.#deaths + 1 : 1
      if (this.#stopped) return
      const delay = RESTART_DELAYS_MS[this.#deaths - 1] ?? RESTART_DELAYS_MS.at(-1)
      this.#restart = setTimeout(() => this.#running(), delay)
    })
    const started = peer.call('engine/start', {
      version: VERSION,
      dshHome: this.#ctx.get('dshHomePath')(),
      logRoot: this.#ctx.sessionPersistence.root ?? null,
      config: this.#config,
    })
    // An engine that could not start serves nothing. Callers get the reason from `started`.
    started.catch(() => child.stdin.end())
    const stop = async () => {
      child.stdin.end()
      const timer = setTimeout(kill, EXIT_PATIENCE_MS)
      await exited
      clearTimeout(timer)
    }
    return { peer, started, stop }
  }
}
