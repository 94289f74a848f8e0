// Changes the mode of a session that has started, which DSH's own `select` refuses.

/** @import { Agent, Context } from '../dsh.js' */
/** @import { Selection } from '../wire.js' */

/**
 * The caller must have a hold on the session. If this throws, the session keeps its old mode.
 * @param {Context} ctx
 * @param {Agent} agent
 * @param {string} preset
 */
export async function changePreset(ctx, agent, preset) {
  const { agentPresets, sessionProjections } = ctx
  if (!agentPresets.recompose) throw new Error('it has no `agentPresets.recompose`')
  const planMode = () => agentPresets.serviceFor(agent, 'planMode')
  const plan = planMode()?.get(agent)
  await agentPresets.recompose(agent.ctx, preset)
  if ((plan?.pending ?? plan?.active) && !planMode()) {
    await agentPresets.recompose(agent.ctx, sessionProjections.stateOf(agent.session, 'agentPreset') ?? undefined)
    throw new Error(`its mode ${preset} has no plan mode`)
  }
  agent.session.append('agent-preset/selected', { agentPreset: preset })
  // Only DSH's agent can finish a goal, and DSH would keep prompting any other agent to finish it.
  const goals = ctx.get('goals')
  const goal = goals?.get(agent)
  if (goal?.phase === 'active') goals?.pause(agent, { id: goal.id, revision: goal.revision })
  // Carry over a plan mode toggle that no step has logged yet, since only the old preset knows of it.
  if (plan?.pending !== undefined) planMode()?.set(agent, plan.pending)
}

/**
 * Keeps the running turn with the agent that began it. DSH would otherwise apply a newly picked model at the next step.
 * @param {Agent} agent
 * @param {import('./modes.js').Modes} modes
 * @param {Selection | undefined} atTurnStart
 */
export function finishTurnOn(agent, modes, atTurnStart) {
  const { ctx, session } = agent
  const first = { prepend: true }
  /** @param {Selection | undefined} route */
  const fits = (route) => route && modes.fits(session, route)
  const disposers = [
    ctx.on(
      'agent/request',
      async (_, next) => {
        const route = await next()
        const own = [session.requestHeader()?.config, atTurnStart].find(fits)
        // Restore the turn's own model: guard.js may have replaced another provider's with the mode's default model.
        return own && (modes.isLeaving(session) || !fits(route)) ? { ...own } : route
      },
      first,
    ),
    ctx.on(
      'agent/pre-step',
      async (_, next) => {
        const decision = await next()
        if (decision.kind !== 'enter' || !modes.isLeaving(session)) return decision
        return { ...decision, messages: decision.messages.filter(({ source }) => source.kind !== 'model-selection') }
      },
      first,
    ),
    ctx.on('session/event', (eventSession, { type }) => {
      if (eventSession === session && type === 'turn/end') for (const dispose of disposers) dispose()
    }),
  ]
}
