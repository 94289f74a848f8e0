// Offers the engine's slash commands in each session, as far as they fit its mode.

/** @import { Agent, Context, Disposer } from '../dsh.js' */

/**
 * @param {Context} ctx
 * @param {import('./engine.js').Engine} engine
 * @param {import('../wire.js').CommandInfo[]} commands
 * @param {import('./modes.js').Modes} modes
 */
export function followCommands(ctx, engine, commands, modes) {
  /** @type {WeakMap<Agent, Disposer[]>} */
  const offered = new WeakMap()

  /** @param {Agent} agent */
  function withdraw(agent) {
    for (const dispose of offered.get(agent) ?? []) dispose()
    offered.delete(agent)
  }

  /** @param {Agent | undefined} agent */
  async function offer(agent) {
    // The projections have not all seen the event yet.
    await Promise.resolve()
    if (!agent) return
    withdraw(agent)
    const fitting = commands.filter(({ isForDshToo }) => isForDshToo || modes.of(agent.session))
    const disposers = fitting.map(({ name, description, hint }) =>
      agent.ctx.get('commands').register({
        name,
        description,
        ...(hint && { input: { hint } }),
        handler: ({ rawInput }) =>
          engine.call('command/run', { sessionId: agent.id, name, input: rawInput }).then(
            (text) => ({ kind: 'success', text }),
            // DSH unfolds a clipped text only if it has several lines.
            (error) => ({ kind: 'error', text: `${error.message}\n${error.code}` }),
          ),
      }),
    )
    offered.set(agent, disposers)
  }

  /** @param {Agent | undefined} agent */
  const check = (agent) =>
    void offer(agent).catch((error) => console.warn(`A command of Gangway's is missing: ${error}`))
  ctx.on('agent/created', ({ agent }) => check(agent))
  ctx.on('agent-preset/selected', (sessionId) => check(ctx.agents.get(sessionId)))
  ctx.effect(() => {
    ctx.agents.list().forEach(check)
    return () => ctx.agents.list().forEach(withdraw)
  })
}
