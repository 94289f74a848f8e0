// Reads an open session's log for the engine, which works out what the agent has not received yet.
import { deriveEventMessage } from '@deepseek-ai/dsh-session'

/** @import { Context, DshEvent, Message, ModelRequest } from '../dsh.js' */
/** @import { LoggedEvent, StepParams, StoredMessage } from '../wire.js' */

/**
 * @param {Context} ctx
 * @param {string} sessionId
 */
export async function eventsOf(ctx, sessionId) {
  const observation = await ctx.sessionQuery.observeSession(sessionId, { projectionMode: 'none' })
  const { events } = observation
  observation[Symbol.dispose]()
  return events
}

/**
 * The latest replay state that the request's provider saved in the log, and the events after it.
 * @param {DshEvent[]} events
 * @param {ModelRequest} request
 * @returns {Pick<StepParams, 'replay' | 'recent' | 'recentFrom'>}
 */
export function recentEvents(events, { provider, messages }) {
  /** @type {LoggedEvent[]} */
  const recent = []
  let [seq, replay] = [events.length, /** @type {StepParams['replay']} */ (undefined)]
  /** @param {Message} message */
  const stateOf = ({ source }) => (source.provider === provider ? source.replayState?.response : undefined)
  const projected = new Map(messages.slice(messages.findLastIndex(stateOf) + 1).map((it) => [it.id, it]))
  for (; seq > 0; seq--) {
    const event = events[seq - 1]
    replay = event.type === 'assistant/message' ? stateOf(event.data.message) : undefined
    if (replay) break
    const logged = describe(event, projected)
    if (logged) recent.push(logged)
  }
  return { replay, recent: recent.reverse(), recentFrom: seq }
}

/**
 * @param {DshEvent} event
 * @param {Map<string, Message>} projected Prompts as DSH gives them to a model, with their files as text.
 * @returns {LoggedEvent | undefined}
 */
function describe({ type, seq, data }, projected) {
  if (type === 'step/start') return { seq, type: 'stepStart', step: data.step }
  if (type === 'user/message') return { seq, type: 'prompt', message: projected.get(data.id) ?? data }
  if (type === 'request/header') return { seq, type: 'route', provider: data.header.config.provider }
  if (type === 'tool/result') return { seq, type: 'result', callId: data.message.toolCallId }
  if (type === 'turn/end') return { seq, type: 'turnEnd', hasFailed: data.reason.kind === 'error' }
  if (type !== 'assistant/message') return
  const { id, source } = data.message
  return { seq, type: 'reply', id, provider: source.provider, isEmpty: blockCount(data.message) === 0 }
}

/** @param {DshEvent[]} events */
export const titleOf = (events) => events.findLast(({ type }) => type === 'session/title')?.data.title

/** @param {Message} message */
export const blockCount = ({ content }) => content.filter((block) => !('text' in block) || block.text).length

/**
 * @param {DshEvent[]} events
 * @returns {StoredMessage[]}
 */
export const messagesOf = (events) =>
  events.flatMap((event) => {
    const message = deriveEventMessage(event)
    return message ? [{ seq: event.seq, time: event.time, surfaceOp: event.surfaceOp, message }] : []
  })
