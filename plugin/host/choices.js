// Reads the modes and models that a session's log records.
import { eventsOf } from './history.js'

/** @import { Context, Session } from '../dsh.js' */
/** @import { Choices, Selection } from '../wire.js' */

/**
 * What the picker names, unless that is just DSH's default.
 * @param {Context} ctx
 * @param {Session} session
 */
export function pickOf(ctx, session) {
  const { pending, lastUsed } = ctx.sessionProjections.stateOf(session, 'modelSelection') ?? {}
  return pending ?? lastUsed ?? undefined
}

/**
 * @param {Context} ctx
 * @param {Session} session
 * @returns {Promise<Choices>}
 */
export async function choicesOf(ctx, session) {
  const presets = [session.header.agentPreset ?? null]
  /** @type {Map<string, Selection>} */
  const used = new Map()
  /** @type {Set<string>} */
  const heard = new Set()
  let [turns, isPickLater, route] = [0, false, '']
  /** @param {string} provider */
  const hear = (provider) => {
    heard.delete(provider)
    heard.add(provider)
  }
  for (const { type, data } of await eventsOf(ctx, session.id)) {
    if (type === 'turn/start') turns += 1
    else if (type === 'assistant/message') hear(data.message.source.provider)
    else if (type === 'assistant/attempt') hear(route)
    else if (type === 'model/selection') isPickLater = true
    else if (type === 'agent-preset/selected') {
      presets.push(data.agentPreset)
      isPickLater = false
    } else if (type === 'request/header') {
      const { provider, model, reasoningEffort } = data.header.config
      const isDefaultEffort = data.header.adapterDefaults?.reasoningEffort
      used.delete(provider)
      used.set(provider, { provider, model, reasoningEffort: isDefaultEffort ? undefined : reasoningEffort })
      route = provider
      hear(provider)
    }
  }
  return {
    sessionId: session.id,
    presets,
    picked: pickOf(ctx, session),
    isPickLater,
    used: [...used.values()],
    heard: [...heard],
    turns,
    default: ctx.agentDefaultModel.currentSelection(),
    defaultPreset: ctx.agentPresets.defaultId,
  }
}

/**
 * @param {Context} ctx
 * @param {Session} session
 * @returns {Promise<import('../wire.js').PrepareParams>}
 */
export async function aboutToAsk(ctx, session) {
  const choices = await choicesOf(ctx, session)
  const { provider } = choices.picked ?? choices.default
  return { choices, providerName: ctx.llm.listProviders().find(({ id }) => id === provider)?.name }
}
