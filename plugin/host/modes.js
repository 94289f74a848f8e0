// The agents that the engine lists, each as a mode of DSH.
import { pickOf } from './choices.js'

/** @import { Context, Session } from '../dsh.js' */
/** @import { Mode, Selection } from '../wire.js' */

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

export class Modes {
  /**
   * Empty until the engine has started.
   * @type {Mode[]}
   */
  all = []
  #ctx
  /** @type {Map<string, unknown>} */
  #presets = new Map()

  /** @param {Context} ctx */
  constructor(ctx) {
    this.#ctx = ctx
  }

  /** @param {string | null | undefined} id Of a mode or a provider. */
  get = (id) => this.all.find((mode) => mode.id === id)

  /**
   * The session's mode, if that is one of Gangway's.
   * @param {Session} session
   */
  of = (session) => this.get(this.#ctx.sessionProjections.stateOf(session, 'agentPreset'))

  /** @type {(session: Session, selection: Selection) => boolean} */
  fits = (session, { provider }) => this.get(provider) === this.of(session)

  /**
   * Whether the model picker names a different agent from the session's current mode.
   * @param {Session} session
   */
  isLeaving(session) {
    const pick = pickOf(this.#ctx, session)
    return pick !== undefined && !this.fits(session, pick)
  }

  /** Presets are registered from code, so that DSH offers each only while its model adapter is loaded. */
  async registerPresets() {
    for (const { id, hasPreset } of this.all) if (hasPreset) await this.registerPreset(id)
  }

  /**
   * Does nothing if the mode's preset is already registered.
   * @param {string} id
   */
  async registerPreset(id) {
    const mode = this.get(id)
    if (mode && !this.#presets.has(id))
      this.#presets.set(
        id,
        this.#ctx.effect(() => this.#ctx.agentPresets.register(presetOf(mode))),
      )
    await this.#presets.get(id)
  }
}
