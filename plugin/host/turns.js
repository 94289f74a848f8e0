// What Claude needs from a DSH turn: the person's answers, and a turn to begin with.

/** @import { Context } from '../dsh.js' */

/**
 * @param {Context} ctx
 * @param {string} sessionId
 */
export function agentOf(ctx, sessionId) {
  const agent = ctx.agents.get(sessionId)
  if (!agent) throw new Error('the session is not open')
  return agent
}

/**
 * @param {Context} ctx
 * @returns {import('./rpc.js').Handlers}
 */
export const turnHandlers = (ctx) => ({
  'approval/request': async ({ sessionId, ...call }, signal) =>
    (await ctx.approval.request({ ...call, agent: agentOf(ctx, sessionId), signal })) === 'allowed-once',

  'turn/wake'({ sessionId, messageId, summary }) {
    const agent = agentOf(ctx, sessionId)
    if (agent.status !== 'idle') return false
    // A kind that DSH writes itself, so that every later DSH can read the log.
    const source = { kind: 'tool-jobs', form: 'notice', summary }
    agent.followup({ id: messageId, role: 'user', source, content: [{ type: 'text', text: summary }] })
    return true
  },
})
