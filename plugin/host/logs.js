// Writes session logs through DSH, each only after DSH's strict reader has accepted all of it.
import { deriveEventMessage, interruptedTurnClosers } from '@deepseek-ai/dsh-session'
import { sessionFormatCatalog as format } from '@deepseek-ai/dsh-session-format-catalog'
import { blockCount, messagesOf } from './history.js'
import { CodedError } from './rpc.js'

/** @import { Context, DshEvent, LogHandle, LogHeader } from '../dsh.js' */

/** `append` accepts logs that DSH later refuses to open. These are the checks that opening makes. */
class Checker {
  #ctx
  #header
  #inherited
  #reader
  #checkpoint = {}
  #seq = 0

  /**
   * @param {Context} ctx
   * @param {LogHeader} header
   * @param {number} inherited How many events a branch has from its parent.
   */
  constructor(ctx, header, inherited) {
    this.#inherited = inherited
    this.#ctx = ctx
    this.#header = header
    const encoded = format.encodeCurrentHeader({ delegationDepth: 0, ...header }, inherited)
    this.#reader = format.createRestore(encoded, { recovery: 'strict', validation: 'current' })
  }

  /** @param {DshEvent[]} events */
  add(events) {
    rejecting(() => {
      for (const event of events) this.#reader.decodeRow(format.encodeCurrentEvent(event))
      this.#fold(events)
    })
  }

  finish() {
    rejecting(() => {
      this.#reader.finish()
      // A fold validates the state that it starts from, so the last state needs one more.
      this.#fold([])
    })
  }

  /** @param {DshEvent[]} events */
  #fold(events) {
    const { sessionProjections } = this.#ctx
    this.#checkpoint = sessionProjections.restore(
      this.#checkpoint,
      events,
      this.#seq,
      this.#header,
      this.#inherited,
    ).checkpoint
    this.#seq += events.length
  }
}

/** @param {() => void} check */
function rejecting(check) {
  try {
    check()
  } catch (error) {
    const message = `DSH would not be able to open this session (${error}). Nothing was written. Please report this.`
    throw new CodedError({ code: 'LOG_REJECTED', message })
  }
}

/**
 * @param {Context} ctx
 * @param {AbortSignal} [ended] The engine has died, and will close nothing.
 * @param {import('./listing.js').Listing} [listing]
 * @returns {import('./rpc.js').Handlers}
 */
export function logHandlers(ctx, ended, listing) {
  const store = ctx.sessionPersistence
  /**
   * `closers` end a turn that a crash left open, and go out with the next part.
   * @type {Map<string, { header: LogHeader, handle?: LogHandle, checker: Checker, stored: DshEvent[], closers: DshEvent[], parts: DshEvent[][] }>}
   */
  const logs = new Map()

  /** @param {string} id */
  function opened(id) {
    const log = logs.get(id)
    if (!log) throw new Error('the log is not open')
    return log
  }

  /** @param {string} id */
  async function close(id) {
    const handle = logs.get(id)?.handle
    logs.delete(id)
    await handle?.close()
  }
  ended?.addEventListener('abort', () => Promise.allSettled([...logs.keys()].map(close)))

  /** @param {Promise<LogHandle>} opening */
  async function own(opening) {
    const handle = await opening
    if (!ended?.aborted) return handle
    await handle.close()
    throw ended.reason
  }

  /** @param {Error} error */
  function unlessOwned(error) {
    if (error.name !== 'SessionAlreadyOwnedError') throw error
  }

  /** @param {DshEvent} event */
  function outlined(event) {
    const { type, time, surfaceOp } = event
    const message = deriveEventMessage(event)
    if (!message) return { type, time, surfaceOp }
    const { kind: sourceKind, replayState } = message.source
    const size = { blocks: blockCount(message), tokens: ctx.tokenMeter.estimateMessage(message) }
    const about = { messageId: message.id, sourceKind, replayState: replayState?.response }
    return { type, time, surfaceOp, errorCode: event.data.error?.code, ...about, ...size }
  }

  return {
    async 'log/open'({ header: fresh, isStored }) {
      const { id } = fresh
      const handle = isStored ? await own(store.open(id, 'write')).catch(unlessOwned) : undefined
      const isWritable = Boolean(handle) || !isStored
      const source = isStored && (handle ?? (await store.open(id, 'read')))
      const header = source ? source.header : fresh
      const checker = new Checker(ctx, header, source ? source.inheritedEventCount : 0)
      logs.set(id, { header, handle: source || undefined, checker, stored: [], closers: [], parts: [] })
      const stored = source ? (await source.read()).events : []
      Object.assign(opened(id), { stored: [...stored], closers: interruptedTurnClosers(stored) })
      const events = [...stored, ...opened(id).closers]
      if (isWritable) checker.add(events)
      return { events: events.map(outlined), isWritable }
    },
    async 'log/read'({ sessionId }) {
      const handle = await store.open(sessionId, 'read')
      const { events } = await handle.read().finally(() => handle.close())
      const title = events.findLast(({ type }) => type === 'session/title')?.data.title
      return { cwd: handle.header.cwd, createdAt: handle.header.createdAt, title, messages: messagesOf(events) }
    },
    'log/stage'({ sessionId, events }) {
      const log = opened(sessionId)
      log.checker.add(events)
      log.parts.push([...log.closers.splice(0), ...events])
    },

    'log/verify': ({ sessionId }) => opened(sessionId).checker.finish(),

    async 'log/write'({ sessionId }) {
      const log = opened(sessionId)
      log.handle ??= await own(store.create(log.header))
      const part = log.parts.shift() ?? []
      await log.handle.append(part)
      await log.handle.flush()
      for (const event of part) log.stored.push(event)
      if (!log.parts.length) listing?.prepare(log.handle, log.stored)
    },

    'log/close': ({ sessionId }) => close(sessionId),
  }
}
