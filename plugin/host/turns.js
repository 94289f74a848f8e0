// What an agent needs from a DSH turn: the person's answers, DSH's tools, and opening the turn itself.
import { randomUUID } from 'node:crypto'
import { eventsOf, messagesOf } from './history.js'
import { noticeMessage } from './holds.js'
import { CodedError } from './rpc.js'

/** @import { Agent, Context } from '../dsh.js' */

/**
 * Aborts when the person stops the agent's open turn.
 * @type {WeakMap<Agent, AbortSignal>}
 */
export const turnSignals = new WeakMap()

/**
 * Ties a request to the turn's abort signal. The request must end with the turn, and the engine hears of Stop too late.
 * @param {Context} ctx
 * @param {string} sessionId
 * @param {AbortSignal} signal
 */
function inTurn(ctx, sessionId, signal) {
  const agent = agentOf(ctx, sessionId)
  return { agent, signal: AbortSignal.any([signal, turnSignals.get(agent) ?? signal]) }
}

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
 * Returns the session's agent, opening the session first if needed.
 * @param {Context} ctx
 * @param {string} sessionId
 */
export async function openAgent(ctx, sessionId) {
  const agent = ctx.agents.get(sessionId) ?? (await ctx.sessionController.resolveAgent(sessionId)).agent
  if (!agent) throw new CodedError({ code: 'NOT_FOUND', message: 'DSH cannot open this session. Check its id.' })
  return agent
}

/**
 * @param {Context} ctx
 * @param {Agent} agent
 */
export function permissionsOf({ agentPresets, approval, sandboxPolicy }, agent) {
  const plan = agentPresets.serviceFor(agent, 'planMode')?.get(agent)
  return {
    sandbox: sandboxPolicy.resolve({ session: agent.session }).mode,
    approval: approval.overrideOf(agent.session) ?? approval.config.policy ?? 'ask',
    plan: plan?.pending ?? plan?.active ?? false,
  }
}

/**
 * @param {Context} ctx
 * @param {import('./holds.js').Holds} holds
 * @param {import('./modes.js').Modes} modes
 * @returns {import('./rpc.js').Handlers}
 */
export const turnHandlers = (ctx, holds, modes) => ({
  async 'approval/request'({ sessionId, view, ...call }, signal) {
    // Only `displayReason` reaches the page without being logged, so the view goes there, as a private-use language.
    const displayReason = { en: call.reason, 'x-gangway': JSON.stringify(view) }
    const request = { ...call, displayReason, ...inTurn(ctx, sessionId, signal) }
    return (await ctx.approval.request(request)) === 'allowed-once'
  },

  'policy/read': ({ sessionId }) => permissionsOf(ctx, agentOf(ctx, sessionId)),

  'plan/set'({ sessionId, isActive }) {
    const agent = agentOf(ctx, sessionId)
    ctx.agentPresets.serviceFor(agent, 'planMode')?.set(agent, isActive)
  },

  'questions/ask': async ({ sessionId, questions }, signal) =>
    (await ctx.userQuestions.ask({ questions, ...inTurn(ctx, sessionId, signal) })).answers,

  async 'tool/run'({ sessionId, ...call }, signal) {
    const execution = { ...call, callId: randomUUID(), ...inTurn(ctx, sessionId, signal) }
    const { isError, content, value } = await ctx.tools.execute(execution)
    return { isError, content, value }
  },

  'history/read': async ({ sessionId, from, to }) => messagesOf((await eventsOf(ctx, sessionId)).slice(from, to)),

  async 'turn/wake'({ sessionId, agent: mode, messageId, summary }) {
    const agent = agentOf(ctx, sessionId)
    if (modes.of(agent.session)?.id !== mode) return 'replaced'
    const busy = holds.of(agent)?.ended ?? (agent.status !== 'idle' && agent.whenIdle())
    if (busy) return busy.then(() => 'wasBusy')
    agent.followup(noticeMessage(messageId, summary))
    return 'started'
  },
})
