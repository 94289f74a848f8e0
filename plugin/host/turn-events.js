// Forwards turn events, such as steers and turn ends, to the engine for sessions in Gangway's modes.
import { LlmError } from '@deepseek-ai/dsh-llm'
import { CodedError } from './rpc.js'

/**
 * @param {import('../dsh.js').Context} ctx
 * @param {import('./engine.js').Engine} engine
 * @param {import('./holds.js').Holds} holds
 * @param {import('./modes.js').Modes} modes
 */
export function followTurns(ctx, engine, holds, { of: modeOf }) {
  /** @param {CodedError} error */
  const warn = (error) => console.warn(`Gangway missed an event of a turn: ${error.code}`)

  ctx.on('session/event', (session, { type, data }) => {
    const agent = type === 'turn/end' && modeOf(session) && ctx.agents.get(session.id)
    if (!agent || holds.of(agent)?.isInOwnTurn) return
    engine.call('live/turnEnded', { sessionId: session.id, reason: data.reason.kind }).catch(warn)
  })
  ctx.on('agent/inbox/inserted', ({ agent, message }) => {
    if (!modeOf(agent.session) || !agent.inbox.nextStep.some(({ id }) => id === message.id)) return
    engine.call('live/steer', { sessionId: agent.id, message }).catch(warn)
  })
  ctx.on('agent/inbox/discarded', ({ agent, message }) => {
    if (modeOf(agent.session)) engine.call('live/withdraw', { sessionId: agent.id, messageId: message.id }).catch(warn)
  })
  ctx.on('agent/turn-stopping', async ({ agent, signal }) => {
    if (modeOf(agent.session))
      await engine.call('live/turnStopping', { sessionId: agent.id }, { signal }).catch(rethrow)
  })
  // If the session's folder is gone, DSH fails here with no error code. The engine's error says what to do.
  ctx.on(
    'system-prompt/assemble',
    (assembly, { agent }, next) =>
      next().catch(async (error) => {
        // A turn that only appends outside events calls no model, so it needs no prompt.
        if (agent && holds.of(agent)?.isInOwnTurn) return assembly
        const mode = agent && modeOf(agent.session)
        if (mode)
          await engine.call('live/checkFolder', { agent: mode.id, cwd: agent.session.header.cwd }).catch(rethrow)
        throw error
      }),
    { prepend: true },
  )
}

/**
 * Rethrows an engine error as an `LlmError`, the only kind whose code DSH shows.
 * @param {unknown} error
 * @returns {never}
 */
export function rethrow(error) {
  throw error instanceof CodedError ? new LlmError(error.message, error.code) : error
}
