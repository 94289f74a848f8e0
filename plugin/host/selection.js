// Tells the engine of each change to a session's mode or model, and applies its correction.

/** @import { Agent, Context } from '../dsh.js' */

/**
 * Returns a function that changes a session's model, and is not taken for the person's pick.
 * @param {Context} ctx
 * @param {import('./engine.js').Engine} engine
 */
export function followSelection(ctx, engine) {
  let correcting = false

  /** @param {Agent} agent */
  const stateOf = ({ session }) => ({
    preset: ctx.sessionProjections.stateOf(session, 'agentPreset'),
    ...ctx.sessionProjections.stateOf(session, 'modelSelection'),
  })

  /** @type {(agent: Agent, selection: import('../wire.js').Selection) => void} */
  function apply(agent, selection) {
    correcting = true
    try {
      // Only this method, which is not public, also changes the route and what the composer accepts.
      const { agents } = ctx.sessionController
      if (agents?.selectForNextRequest) agents.selectForNextRequest(agent, selection)
      else agent.session.append('model/selection', selection)
    } finally {
      correcting = false
    }
  }

  /**
   * @param {Agent} agent
   * @param {boolean} picked
   */
  async function correct(agent, picked) {
    // Read at once: DSH is about to save a pick as its default.
    const before = ctx.agentDefaultModel.currentSelection()
    // The projections have not all seen the event yet.
    await Promise.resolve()
    const state = stateOf(agent)
    const { select, saveDefault } = await engine.call('live/selection', { ...state, default: before, picked })
    if (select && JSON.stringify(state) === JSON.stringify(stateOf(agent))) apply(agent, select)
    if (saveDefault) await ctx.agentDefaultModel.saveSelection(saveDefault)
  }

  /** @type {(agent: Agent | undefined, picked: boolean) => void} */
  const check = (agent, picked) =>
    void (agent && correct(agent, picked).catch((error) => ctx.logger.warn(`The model was not corrected: ${error}`)))

  ctx.on('agent/created', ({ agent }) => check(agent, false))
  ctx.on('agent-preset/selected', (sessionId) => check(ctx.agents.get(sessionId), false))
  ctx.on('session/event', (session, event) => {
    if (event.type === 'model/selection' && !correcting) check(ctx.agents.get(session.id), true)
  })
  return apply
}
