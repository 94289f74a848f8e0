// Writes session logs through DSH, each only after DSH's strict reader has accepted all of it.
import { deriveEventMessage, interruptedTurnClosers } from '@deepseek-ai/dsh-session'
import { Checker } from './checker.js'
import { inSlices } from './fold.js'
import { blockCount, eventsOf, messagesOf, titleOf } from './history.js'
import { OpenLog } from './open-log.js'

/** @import { Agent, Context, DshEvent, LogHeader } from '../dsh.js' */
/** @import { Holds } from './holds.js' */
/** @import { Listing } from './listing.js' */

const MOST_EVENTS_AT_ONCE = 4000
/** DSH refuses a log in which this event names another session. */
const DELIVERY_MARKER = 'session-log-deepseek/delivery-accepted'

/**
 * A log that the engine has opened. It is "live" if this DSH has its session open, and "cold" otherwise.
 * @typedef {object} Target
 * @property {LogHeader} header
 * @property {number} inherited How many events a branch has from its parent.
 * @property {DshEvent[]} events
 * @property {boolean} isAtRest No turn is running, and a crash has left none open.
 * @property {Checker} [checker] Missing if the log cannot be written now.
 * @property {(part: DshEvent[], isLast: boolean) => Promise<void>} write
 * @property {() => unknown} close
 */

/**
 * @param {Context} ctx
 * @param {{ ended: AbortSignal, listing: Listing, holds: Holds }} [web] Given only in DSH Web. `ended` aborts when the
 *   engine dies, so the plugin must close the engine's logs.
 * @returns {import('./rpc.js').Handlers}
 */
export function logHandlers(ctx, web) {
  const store = ctx.sessionPersistence
  /** @type {Map<string, { target?: Target, parts: DshEvent[][], closed: PromiseWithResolvers<void> }>} */
  const logs = new Map()

  /** @param {string} id */
  function opened(id) {
    const { target, parts = [] } = logs.get(id) ?? {}
    if (!target?.checker) throw new Error('the log is not open for writing')
    return { ...target, checker: target.checker, parts }
  }

  /** @param {string} id */
  async function close(id) {
    const log = logs.get(id)
    try {
      await log?.target?.close()
    } finally {
      logs.delete(id)
      log?.closed.resolve()
    }
  }
  web?.ended.addEventListener('abort', () => Promise.allSettled([...logs.keys()].map(close)))

  /**
   * Closes the log again and throws if the engine died while the log was being opened.
   * @template {{ close(): unknown }} Opened
   * @param {Promise<Opened>} opening
   */
  async function closingIfEnded(opening) {
    const it = await opening
    if (!web?.ended.aborted) return it
    await it.close()
    throw web.ended.reason
  }

  /**
   * @param {LogHeader} header
   * @param {boolean} isStored
   * @param {{ inherited?: number, isAtomic?: boolean }} [options] For a new log. `isAtomic` writes it in one append.
   * @returns {Promise<Target>}
   */
  async function openCold(header, isStored, { inherited = 0, isAtomic = false } = {}) {
    let handle = isStored ? await store.open(header.id, 'write').catch(unlessOwned) : undefined
    const isWritable = Boolean(handle) || !isStored
    if (!isWritable) handle = await store.open(header.id, 'read')
    const identity = { header: handle?.header ?? header, inherited: handle?.inheritedEventCount ?? inherited }
    const close = () => handle?.close()
    return closingOnFailure(close, async () => {
      const stored = [...((await handle?.read())?.events ?? [])]
      // These events close a turn that a crash left open. They are written with the first part.
      const closers = interruptedTurnClosers(stored)
      const events = [...stored, ...closers]
      const checker = isWritable ? new Checker(ctx, identity.header, identity.inherited) : undefined
      await checker?.add(events)
      /** @type {Target['write']} */
      async function write(next, isLast) {
        handle ??= await closingIfEnded(store.create(header, { inheritedEventCount: inherited }))
        const part = [...closers.splice(0), ...next]
        const log = handle
        // Only a turn with thousands of events is split. A crash between its slices loses its remaining tool results.
        if (part.length > MOST_EVENTS_AT_ONCE && !isAtomic) await inSlices(part, (slice) => log.append(slice))
        else await log.append(part)
        await handle.flush()
        for (const event of part) stored.push(event)
        if (isLast) await web?.listing.noteWritten(handle, stored, checker?.projections)
      }
      return { ...identity, events, isAtRest: !closers.length, checker, write, close }
    })
  }

  /**
   * @param {Holds} holds
   * @param {Agent} agent
   * @param {import('../wire.js').OpenLog} request
   * @returns {Promise<Target>}
   */
  async function openLive(holds, agent, { header, fromPositionOf }) {
    const { session } = agent
    const hold = agent.status === 'idle' ? holds.take(agent) : undefined
    const close = () => hold?.release()
    return closingOnFailure(close, async () => {
      await hold?.exclusively(() => {})
      const all = await eventsOf(ctx, agent.id)
      const events = fromPositionOf ? fromPosition(all, fromPositionOf) : all
      const [logHeader, inherited] = fromPositionOf ? [header, 0] : [session.header, session.inheritedEventCount]
      const checker = hold && new Checker(ctx, logHeader, inherited)
      if (!fromPositionOf) await checker?.add(all)
      const log = hold && new OpenLog(ctx, agent, hold, Boolean(fromPositionOf))
      return {
        header: logHeader,
        inherited,
        events,
        isAtRest: Boolean(hold),
        checker,
        write: async (part) => log?.append(part),
        close,
      }
    })
  }

  /** @param {DshEvent} event */
  function outlined(event) {
    const { type, time, surfaceOp, data } = event
    const message = deriveEventMessage(event)
    if (!message) return { type, time, surfaceOp, provider: data.header?.config?.provider, ending: data.reason?.kind }
    const { kind: sourceKind, replayState, provider } = message.source
    const prompt = sourceKind === 'user' ? message.content.find((block) => block.type === 'text')?.text : undefined
    const opening = prompt?.match(/^.{0,100}/su)?.[0].toWellFormed()
    const size = { blocks: blockCount(message), tokens: ctx.tokenMeter.estimateMessage(message) }
    const about = { messageId: message.id, sourceKind, provider, opening, replayState: replayState?.response }
    return { type, time, surfaceOp, errorCode: data.error?.code, ...about, ...size }
  }

  return {
    async 'log/open'(request) {
      const { header, isStored, fromPositionOf } = request
      while (logs.has(header.id)) await logs.get(header.id)?.closed.promise
      /** @type {NonNullable<ReturnType<typeof logs.get>>} */
      const log = { parts: [], closed: Promise.withResolvers() }
      logs.set(header.id, log)
      const agent = web && ctx.agents.get(header.id)
      if (fromPositionOf && !agent) return { events: [], isWritable: false, isAtRest: true }
      log.target = await closingIfEnded(web && agent ? openLive(web.holds, agent, request) : openCold(header, isStored))
      const { events, checker, isAtRest } = log.target
      return { events: events.map(outlined), isWritable: Boolean(checker), isAtRest }
    },

    async 'log/read'({ sessionId }) {
      const handle = await store.open(sessionId, 'read')
      const { events } = await handle.read().finally(() => handle.close())
      const title = titleOf(events)
      return { cwd: handle.header.cwd, createdAt: handle.header.createdAt, title, messages: messagesOf(events) }
    },

    async 'log/stage'({ sessionId, events }) {
      const { checker, parts } = opened(sessionId)
      await checker.add(events)
      parts.push(events)
    },

    'log/verify': ({ sessionId }) => opened(sessionId).checker.finish(),

    'log/write'({ sessionId }) {
      const { parts, write } = opened(sessionId)
      return write(parts.shift() ?? [], !parts.length)
    },

    async 'log/copy'({ sessionId, copyId, cwd }) {
      const original = logs.get(sessionId)?.target
      if (!original) throw new Error('the log is not open')
      const options = { inherited: original.inherited, isAtomic: true }
      const copy = await openCold({ ...original.header, id: copyId, cwd }, false, options)
      const events = original.events.map((event) =>
        event.type === DELIVERY_MARKER && event.data.sessionId === sessionId
          ? { ...event, data: { ...event.data, sessionId: copyId } }
          : event,
      )
      try {
        await copy.checker?.add(events)
        await copy.checker?.finish()
        await copy.write(events, true)
      } finally {
        await copy.close()
      }
    },

    'log/close': ({ sessionId }) => close(sessionId),

    async 'session/publish'({ sessionId }) {
      // Wait for a write in progress: it prepares the session's row in the list, so the log need not be read again.
      await logs.get(sessionId)?.closed.promise
      await web?.listing.publish(sessionId)
    },
  }
}

/**
 * The events from the provider's last replay state on, or none if the log has no such state.
 * @param {DshEvent[]} events
 * @param {string} provider
 */
function fromPosition(events, provider) {
  const at = events.findLastIndex(({ type, data }) => {
    const source = type === 'assistant/message' ? data.message.source : undefined
    return source?.provider === provider && source.replayState
  })
  return at < 0 ? [] : events.slice(at)
}

/**
 * @template T
 * @param {() => unknown} close
 * @param {() => Promise<T>} open
 */
const closingOnFailure = (close, open) =>
  open().catch(async (error) => {
    await close()
    throw error
  })

/**
 * Swallows only the error that says that the log already has a writer.
 * @param {Error} error
 */
function unlessOwned(error) {
  if (error.name !== 'SessionAlreadyOwnedError') throw error
  return undefined
}
