// Reads the modes and models that a session's log records.
import { eventsOf } from './history.js'

/** @import { Context, DshEvent, Session } from '../dsh.js' */
/** @import { Choices, Selection } from '../wire.js' */

/**
 * The model shown in the session's picker. Undefined if the picker only shows DSH's default.
 * @param {Context} ctx
 * @param {Session} session
 */
export function pickOf(ctx, session) {
  const { pending, lastUsed } = ctx.sessionProjections.stateOf(session, 'modelSelection') ?? {}
  return pending ?? lastUsed ?? undefined
}

/** The modes, models and turn count found in the events read so far. */
class Tally {
  read = 0
  turns = 0
  isPickLater = false
  /** @type {string[]} */
  presets = []
  /** @type {Map<string, Selection>} */
  used = new Map()
  /** @type {Set<string>} */
  heard = new Set()
  #route = ''

  /** @param {DshEvent} event */
  add({ type, data }) {
    this.read += 1
    if (type === 'turn/start') this.turns += 1
    else if (type === 'assistant/message') this.#hear(data.message.source.provider)
    else if (type === 'assistant/attempt') this.#hear(this.#route)
    else if (type === 'model/selection') this.isPickLater = true
    else if (type === 'agent-preset/selected') {
      this.presets.push(data.agentPreset)
      this.isPickLater = false
    } else if (type === 'request/header') {
      const { provider, model, reasoningEffort } = data.header.config
      const isDefaultEffort = data.header.adapterDefaults?.reasoningEffort
      this.used.delete(provider)
      this.used.set(provider, { provider, model, reasoningEffort: isDefaultEffort ? undefined : reasoningEffort })
      this.#route = provider
      this.#hear(provider)
    }
  }

  /**
   * Moves the provider to the end of `heard`, which has the most recent last.
   * @param {string} provider
   */
  #hear(provider) {
    this.heard.delete(provider)
    this.heard.add(provider)
  }
}

/**
 * Cached because every prompt needs the tally. A log is append-only, so only new events have to be read.
 * @type {WeakMap<Session, Tally>}
 */
const tallies = new WeakMap()

/**
 * @param {Context} ctx
 * @param {Session} session
 * @returns {Promise<Choices>}
 */
export async function choicesOf(ctx, session) {
  const events = await eventsOf(ctx, session.id)
  const agent = ctx.agents.get(session.id)
  const tally = tallies.get(session) ?? new Tally()
  tallies.set(session, tally)
  for (const event of events.slice(tally.read)) tally.add(event)
  return {
    sessionId: session.id,
    presets: [session.header.agentPreset ?? null, ...tally.presets],
    composed: agent && ctx.agentPresets.composedPreset(agent.ctx),
    picked: pickOf(ctx, session),
    isPickLater: tally.isPickLater,
    used: [...tally.used.values()],
    heard: [...tally.heard],
    turns: tally.turns,
    default: ctx.agentDefaultModel.currentSelection(),
    defaultPreset: ctx.agentPresets.defaultId,
  }
}

/**
 * @param {Context} ctx
 * @param {Session} session
 * @returns {Promise<import('../wire.js').PrepareParams>}
 */
export async function prepareParamsOf(ctx, session) {
  const choices = await choicesOf(ctx, session)
  const { provider } = choices.picked ?? choices.default
  return { choices, providerName: ctx.llm.listProviders().find(({ id }) => id === provider)?.name }
}
