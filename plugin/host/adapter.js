// The model adapter by which DSH's loop asks the engine for each step.
import { LlmAdapter, LlmError } from '@deepseek-ai/dsh-llm'
import { isEngineDown } from './engine.js'
import { eventsOf, recentEvents } from './history.js'
import { Mirrors } from './mirrors.js'
import { Records } from './records.js'
import { CodedError } from './rpc.js'
import { rethrow } from './turn-events.js'
import { agentOf, permissionsOf, turnSignals } from './turns.js'

/** @import { Agent, Context, ModelRequest } from '../dsh.js' */
/** @import { Chunk } from '../wire.js' */
/** @import { Engine } from './engine.js' */

export class Adapter extends LlmAdapter {
  #ctx
  #engine
  #modes
  #selections
  #mirrors
  #records
  /**
   * The signals of turns whose call could not be prepared at the first attempt.
   * @type {WeakSet<AbortSignal>}
   */
  #unprepared = new WeakSet()

  /**
   * @param {Context} ctx
   * @param {Engine} engine
   * @param {import('./modes.js').Modes} modes
   * @param {import('./selection.js').Selections} selections
   */
  constructor(ctx, engine, modes, selections) {
    super()
    this.#ctx = ctx
    this.#engine = engine
    this.#modes = modes
    this.#selections = selections
    this.#records = new Records(ctx)
    this.#mirrors = new Mirrors(ctx, engine, this.#records)
  }

  /** @param {string} id */
  providerInfo = (id) => ({ id, name: this.#modes.get(id)?.name })

  // An agent retries by itself, and a retry by DSH would send the prompt twice.
  providerRetryPolicy = () => ({
    mode: 'normal',
    maxRetries: 0,
    retryableCodes: [],
    initialDelayMs: 500,
    maxDelayMs: 500,
    jitterRatio: 0,
  })

  /** @param {string} agent */
  async listModels(agent) {
    const models = await this.#engine.call('live/models', { agent })
    // The agent may have been installed since DSH started, in which case it has no preset yet.
    if (models.length) await this.#modes.registerPreset(agent)
    return models
  }

  /** @type {(agent: string, id: string, signal?: AbortSignal) => Promise<object>} */
  resolveModel = (agent, id, signal) => this.#engine.call('live/model', { agent, id }, { signal }).catch(rethrow)

  /**
   * DSH calls this before it logs a prompt, and loses the prompt on any failure but `NO_ADAPTER`. After that one it logs
   * the prompt and calls again, so only the second failure keeps its own code.
   * @param {string} agent
   * @param {string} id
   * @param {AbortSignal} [signal]
   */
  prepareCall(agent, id, signal) {
    const prepared = super.prepareCall(agent, id, signal)
    if (!signal || this.#unprepared.delete(signal)) return prepared
    return prepared.catch((error) => {
      this.#unprepared.add(signal)
      throw new LlmError(error.message, 'NO_ADAPTER')
    })
  }

  /** @param {ModelRequest} request */
  async *stream(request) {
    try {
      yield* request.purpose ? await this.#aside(request, request.purpose) : this.#step(request)
    } catch (error) {
      rethrow(error)
    }
  }

  /** @param {ModelRequest} request */
  async *#step(request) {
    const { sessionId, provider, model, reasoningEffort, tools = [], signal } = request
    const agent = agentOf(this.#ctx, sessionId)
    const { session } = agent
    turnSignals.set(agent, signal)
    const params = {
      sessionId,
      agent: provider,
      preset: this.#ctx.sessionProjections.stateOf(session, 'agentPreset'),
      picked: this.#selections.atTurnStart(session)?.provider,
      cwd: session.header.cwd,
      model,
      effort: reasoningEffort,
      policy: permissionsOf(this.#ctx, agent),
      tools,
      ...recentEvents(await eventsOf(this.#ctx, sessionId), request),
      inherited: session.inheritedEventCount,
      steers: agent.inbox.nextStep,
    }
    /** @type {number[]} */
    const calls = []
    try {
      for await (const item of this.#engine.stream('live/step', params, signal)) {
        if (item.type === 'record') this.#records.append(session, item.record)
        else if (item.type === 'mirror') this.#mirrors.add(agent, item)
        else if (item.type === 'select') {
          if (!this.#modes.isLeaving(session)) this.#selections.select(agent, item.selection)
        } else {
          const { chunk } = item
          if (chunk.type !== 'block-end') this.#records.endRetry(session)
          if (chunk.type === 'block-start' && chunk.blockType !== 'text' && chunk.blockType !== 'reasoning')
            calls.push(chunk.index)
          yield chunk
        }
      }
    } catch (error) {
      if (!isEngineDown(error)) throw error
      yield* keepText(agent, signal, calls, error)
    }
  }

  /**
   * @param {ModelRequest} request
   * @param {string} purpose
   */
  #aside({ sessionId, provider, messages, signal }, purpose) {
    const text = messages.at(-1)?.content.find((block) => block.type === 'text')?.text ?? ''
    return this.#engine.call('live/aside', { sessionId, agent: provider, purpose, text }, { signal })
  }
}

/**
 * Ends a step normally after the engine has died, and fails the turn afterwards: DSH discards a failed step's text.
 * @param {Agent} agent
 * @param {AbortSignal} turnSignal
 * @param {number[]} unfinished Indexes of non-text blocks, such as tool calls. A partial one must not run or be stored.
 * @param {CodedError} error
 * @returns {Generator<Chunk>}
 */
function* keepText(agent, turnSignal, unfinished, error) {
  // The listener goes on the agent's context, which outlives the plugin's if the plugin is being unloaded.
  const dispose = agent.ctx.on('agent/turn-stopping', ({ signal }) => {
    dispose()
    if (signal === turnSignal) rethrow(error)
  })
  for (const index of unfinished) yield { type: 'block-end', index, block: { type: 'text', text: '' } }
  yield { type: 'finish', reason: { kind: 'stop' } }
}
