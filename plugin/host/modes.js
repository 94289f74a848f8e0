// Registers each agent that the engine lists as a mode: a preset, and the model adapter behind it.
import { Adapter } from './adapter.js'
import { followCommands } from './commands.js'
import { followSelection } from './selection.js'
import { followTurns } from './turn-events.js'

/** @import { Context, Session } from '../dsh.js' */
/** @import { Mode } from '../wire.js' */

/** @typedef {(session: Session) => Mode | undefined} ModeOf The session's mode, if that is one of Gangway's. */

/** @param {Mode} mode */
const presetOf = ({ id, name, description, defaultModel }) => ({
  id,
  name,
  description,
  order: 10,
  plugins: [
    { id: 'guard', name: new URL('./guard.js', import.meta.url).href, config: { provider: id, model: defaultModel } },
    {
      id: 'persona',
      name: '@deepseek-ai/dsh-persona',
      config: { prefix: '', complete: true, includeRuntimeContext: false },
    },
    { id: 'tool-presentation', name: '@deepseek-ai/dsh-agent-tool-presentation', config: { mode: 'native' } },
    {
      id: 'planning',
      name: 'cordis:group',
      group: true,
      isolate: { planMode: true },
      config: [{ id: 'plan-mode', name: '@deepseek-ai/dsh-plan-mode', config: { section: 'Plan mode.' } }],
    },
  ],
})

/**
 * The presets are registered from code and last, so each is offered only while its adapter is there.
 * @param {Context} ctx
 * @param {import('./engine.js').Engine} engine
 * @param {import('../wire.js').StartReply} offer
 */
export async function mountModes(ctx, engine, { modes, commands }) {
  /** @type {ModeOf} */
  const modeOf = (session) => modes.find(({ id }) => id === ctx.sessionProjections.stateOf(session, 'agentPreset'))
  const select = followSelection(ctx, engine)
  const providers = modes.map(({ id }) => id)
  ctx.effect(() => ctx.llm.registerAdapter(providers, new Adapter(ctx, engine, modes, select)))
  followTurns(ctx, engine, modeOf)
  followCommands(ctx, engine, commands, modeOf)
  for (const mode of modes) await ctx.effect(() => ctx.agentPresets.register(presetOf(mode)))
}
