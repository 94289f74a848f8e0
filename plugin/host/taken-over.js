// Adapts the requests of DSH's own agent in a session where another agent has answered before.
import { isAgentLoopRequest, markAgentLoopRequest } from '@deepseek-ai/dsh-llm'
import { pickOf, prepareParamsOf } from './choices.js'

/** @import { Context, Message, ModelRequest } from '../dsh.js' */

/**
 * @param {Context} ctx
 * @param {import('./engine.js').Engine} engine
 * @param {import('./modes.js').Modes} modes
 */
export function serveDshAgent(ctx, engine, modes) {
  /** @type {WeakSet<ModelRequest>} */
  const adapted = new WeakSet()
  /** @param {Message} message */
  const isForeign = ({ role, source }) => role === 'assistant' && modes.get(source.provider)

  /**
   * The fields to override in a request for DSH's own agent. Undefined if the request is for another agent.
   * @param {ModelRequest} request
   */
  function routeOf({ provider, purpose, sessionId }) {
    if (!modes.get(provider)) return {}
    // DSH sends a compaction to the provider that answered last. If the session has left that agent, redirect it.
    const session = purpose === 'compaction' ? ctx.sessions.get(sessionId) : undefined
    const pick = session && !modes.of(session) ? pickOf(ctx, session) : undefined
    return pick && !modes.get(pick.provider) ? { reasoningEffort: undefined, ...pick } : undefined
  }

  /** @param {ModelRequest} request A redirected request. The chat shows the change of provider before it is sent. */
  async function* announced(request) {
    const session = ctx.sessions.get(request.sessionId)
    if (session) await engine.call('live/showChange', await prepareParamsOf(ctx, session))
    yield* ctx.llm.stream(request)
  }

  ctx.on(
    'llm/stream',
    (request, next) => {
      const route = !adapted.has(request) && routeOf(request)
      if (!route || !request.messages.some(isForeign)) return next()
      const messages = request.messages.flatMap((message) => (isForeign(message) ? acceptable(message) : message))
      const copy = { ...request, ...route, messages }
      adapted.add(copy)
      if (copy.provider !== request.provider) return announced(copy)
      return ctx.llm.stream(isAgentLoopRequest(request) ? markAgentLoopRequest(copy) : copy)
    },
    { prepend: true },
  )
}

/**
 * DSH's providers refuse an image in a reply, an empty text or message, and a call without reasoning.
 * @param {Message} message
 * @returns {Message[]}
 */
function acceptable(message) {
  /** @type {any[]} */
  const content = message.content.filter((block) => block.type !== 'image' && (block.type !== 'text' || block.text))
  /** @param {string} type */
  const has = (type) => content.some((block) => block.type === type)
  if (has('tool-call') && !has('reasoning')) content.unshift({ type: 'reasoning', text: '' })
  return has('text') || has('tool-call') ? [{ ...message, content }] : []
}
