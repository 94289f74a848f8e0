// Logs the retries, context sizes and nested calls that the engine reports. DSH appends these events unchecked but
// refuses to open a log with a misplaced one, so each is written only where DSH's reader allows it.
import { randomUUID } from 'node:crypto'

/** @import { Context, Session } from '../dsh.js' */
/** @import { LogRecord } from '../wire.js' */

export class Records {
  /**
   * The open step, with its latest retry.
   * @type {WeakMap<Session, { turn: number, step: number, last?: { retryId: string, retry: number }, waits?: boolean }>}
   */
  #steps = new WeakMap()
  /**
   * The nested calls that have started, by the call id that the agent gave them.
   * @type {WeakMap<Session, Map<string, { start: { rootCallId: string, subCallId: string }, settled: boolean }>>}
   */
  #nested = new WeakMap()

  /** @param {Context} ctx */
  constructor(ctx) {
    ctx.on('session/event', (session, { type, data }) => {
      if (type === 'step/start') this.#steps.set(session, { turn: data.turn, step: data.step })
      if (type === 'step/end') this.#steps.delete(session)
    })
  }

  /**
   * @param {Session} session
   * @param {LogRecord} record
   */
  append(session, record) {
    const open = this.#steps.get(session)
    if (!open) return
    const nested = this.#nested.get(session) ?? new Map()
    this.#nested.set(session, nested)
    if (record.type === 'retry') {
      const { provider, isFirst, maxRetries, delayMs, failure } = record
      this.endRetry(session)
      const { retryId, retry } = (!isFirst && open.last) || { retryId: randomUUID(), retry: 0 }
      Object.assign(open, { last: { retryId, retry: retry + 1 }, waits: true })
      const policy = { provider, mode: 'normal', policyKey: retryId, maxRetries }
      session.append('llm/retry', { ...open.last, turn: open.turn, step: open.step, ...policy, delayMs, failure })
    } else if (record.type === 'contextWindow') {
      const context = session.requestContext()
      if (context && context.contextWindow !== record.tokens)
        session.append('request/context', { ...context, contextWindow: record.tokens })
    } else if (record.type === 'nestedCall') {
      const { rootCallId, name } = record
      const parent = nested.get(record.parentCallId)?.start
      const parentCallId = parent?.rootCallId === rootCallId ? parent.subCallId : rootCallId
      const start = { rootCallId, parentCallId, subCallId: randomUUID(), name, arguments: record.arguments }
      session.append('tool/ptc-dispatch-start', start)
      nested.set(record.callId, { start, settled: false })
    } else {
      const call = nested.get(record.callId)
      if (!call || call.settled) return
      call.settled = true
      session.append('tool/ptc-dispatch', { ...call.start, isError: record.isError, content: record.content })
    }
  }

  /**
   * Logs a scheduled retry as started. Any later output from the agent shows that the retry happened.
   * @param {Session} session
   */
  endRetry(session) {
    const open = this.#steps.get(session)
    if (!open?.waits) return
    open.waits = false
    session.append('llm/retry-started', { ...open.last, turn: open.turn, step: open.step })
  }
}
