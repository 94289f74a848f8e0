// What Claude needs from a DSH turn: the person's answers, DSH's tools, and a turn to begin with.
import { randomUUID } from 'node:crypto'

/** @import { Agent, Context } from '../dsh.js' */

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
 * @param {Agent} agent
 */
export function policyOf({ agentPresets, approval, sandboxPolicy }, agent) {
  const plan = agentPresets.serviceFor(agent, 'planMode')?.get(agent)
  return {
    sandbox: sandboxPolicy.resolve({ session: agent.session }).mode,
    approval: approval.overrideOf(agent.session) ?? approval.config.policy ?? 'ask',
    plan: plan?.pending ?? plan?.active ?? false,
  }
}

/**
 * @param {Context} ctx
 * @returns {import('./rpc.js').Handlers}
 */
export const turnHandlers = (ctx) => ({
  'approval/request': async ({ sessionId, ...call }, signal) =>
    (await ctx.approval.request({ ...call, agent: agentOf(ctx, sessionId), signal })) === 'allowed-once',

  'policy/read': ({ sessionId }) => policyOf(ctx, agentOf(ctx, sessionId)),

  'plan/leave'({ sessionId }) {
    const agent = agentOf(ctx, sessionId)
    ctx.agentPresets.serviceFor(agent, 'planMode')?.set(agent, false)
  },

  'questions/ask': async ({ sessionId, questions }, signal) =>
    (await ctx.userQuestions.ask({ agent: agentOf(ctx, sessionId), questions, signal })).answers,

  async 'tool/run'({ sessionId, ...call }, signal) {
    const execution = { ...call, callId: randomUUID(), agent: agentOf(ctx, sessionId), signal }
    const { isError, content, value } = await ctx.tools.execute(execution)
    return { isError, content, value }
  },

  'turn/wake'({ sessionId, messageId, summary }) {
    const agent = agentOf(ctx, sessionId)
    if (agent.status !== 'idle') return false
    // A kind that DSH writes itself, so that every later DSH can read the log.
    const source = { kind: 'tool-jobs', form: 'notice', summary }
    agent.followup({ id: messageId, role: 'user', source, content: [{ type: 'text', text: summary }] })
    return true
  },
})
