// What the engine needs of a session in order to keep it current.
import { agentOf, openAgent } from './turns.js'

/**
 * @param {import('../dsh.js').Context} ctx
 * @param {import('./holds.js').Holds} holds
 * @param {AbortSignal} ended Aborts when the engine dies, so the plugin must release the engine's holds.
 * @returns {import('./rpc.js').Handlers}
 */
export function sessionHandlers(ctx, holds, ended) {
  /** @type {{ sessionId: string, hold: import('./holds.js').Hold }[]} */
  const taken = []
  ended.addEventListener('abort', () => {
    for (const { hold } of taken.splice(0)) hold.release()
  })
  /** @param {string} sessionId */
  const isArchived = (sessionId) => ctx.workspaceRegistry.archivedSessionIds.includes(sessionId)

  return {
    async 'session/hold'({ sessionId, opens }) {
      if (isArchived(sessionId)) return 'archived'
      // Opening fails if another DSH has the session open.
      const agent = opens ? await openAgent(ctx, sessionId).catch(() => undefined) : ctx.agents.get(sessionId)
      if (!agent || ended.aborted) return 'cold'
      const hold = holds.take(agent)
      taken.push({ sessionId, hold })
      await hold.exclusively(() => {})
      return 'open'
    },

    'session/release'({ sessionId }) {
      const at = taken.findIndex((it) => it.sessionId === sessionId)
      if (at >= 0) taken.splice(at, 1)[0].hold.release()
    },

    async 'log/flush'({ sessionId }) {
      const session = ctx.sessions.get(sessionId)
      if (session) await ctx.sessions.flush(session)
    },

    'session/tokens': ({ sessionId }) => ctx.tokenMeter.measure(agentOf(ctx, sessionId).session).surfaceTokens,

    async 'session/rename'(request) {
      if (!isArchived(request.sessionId)) await ctx.sessionController.rename(request)
    },
  }
}
