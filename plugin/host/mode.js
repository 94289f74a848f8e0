// The Claude Code mode: a preset, and the model adapter behind it.
import { LlmAdapter, LlmError } from '@deepseek-ai/dsh-llm'
import { followCommands } from './commands.js'
import { MODE_ID } from './guard.js'
import { Mirrors } from './mirrors.js'
import { Records } from './records.js'
import { CodedError } from './rpc.js'
import { followSelection } from './selection.js'
import { agentOf, policyOf } from './turns.js'

/** @import { Context, ModelRequest, Session } from '../dsh.js' */
/** @import { Engine } from './engine.js' */

const PRESET = {
  id: MODE_ID,
  name: 'Claude Code',
  description: "Anthropic's coding agent, with your own sign-in, settings and tools.",
  order: 10,
  plugins: [
    { id: 'guard', name: new URL('./guard.js', import.meta.url).href },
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
}

/**
 * The preset is registered from code and last, so it is offered only while its adapter is there.
 * @param {Context} ctx
 * @param {Engine} engine
 * @param {import('../wire.js').CommandInfo[]} commands
 */
export async function mountMode(ctx, engine, commands) {
  ctx.effect(() => ctx.llm.registerAdapter([MODE_ID], new Adapter(ctx, engine)))
  followSelection(ctx, engine)
  followCommands(ctx, engine, commands)
  await ctx.effect(() => ctx.agentPresets.register(PRESET))
}

class Adapter extends LlmAdapter {
  /**
   * The user messages logged since the last step, and a failure to throw as the turn stops.
   * @type {WeakMap<Session, { messageIds: Set<string>, failure?: { code: string, message: string } | null }>}
   */
  #turns = new WeakMap()
  #ctx
  #engine
  #mirrors
  #records

  /**
   * @param {Context} ctx
   * @param {Engine} engine
   */
  constructor(ctx, engine) {
    super()
    this.#ctx = ctx
    this.#engine = engine
    this.#records = new Records(ctx)
    this.#mirrors = new Mirrors(ctx, engine, this.#records)
    /** @param {CodedError} error */
    const warn = (error) => ctx.logger.warn(`Claude Code mode: ${error.code}`)

    ctx.on('session/event', (session, event) => {
      if (this.#presetOf(session) !== MODE_ID) return
      if (event.type === 'turn/start') this.#turns.set(session, { messageIds: new Set() })
      if (event.type === 'user/message') this.#turns.get(session)?.messageIds.add(event.data.id)
      if (event.type === 'turn/end') engine.call('mode/turnEnded', { sessionId: session.id }).catch(warn)
    })
    ctx.on('agent/inbox/inserted', ({ agent, message }) => {
      if (!this.#turns.has(agent.session) || !agent.inbox.nextStep.some(({ id }) => id === message.id)) return
      engine.call('mode/steer', { sessionId: agent.id, message }).catch(warn)
    })
    // A step that ends in an error loses its text, so the failure is thrown after the step is logged.
    ctx.on('agent/turn-stopping', ({ agent }) => {
      const failure = this.#turns.get(agent.session)?.failure
      if (failure) throw new LlmError(failure.message, failure.code)
    })
  }

  providerInfo = () => ({ id: MODE_ID, name: 'Claude Code' })

  // Claude Code retries by itself, and a replay would send the prompt twice.
  providerRetryPolicy = () => ({
    mode: 'normal',
    maxRetries: 0,
    retryableCodes: [],
    initialDelayMs: 500,
    maxDelayMs: 500,
    jitterRatio: 0,
  })

  listModels = () => this.#engine.call('mode/models', {})

  /** @type {(provider: string, id: string, signal?: AbortSignal) => Promise<object>} */
  resolveModel = (_, id, signal) => this.#engine.call('mode/model', { id }, { signal }).catch(rethrow)

  /** @param {ModelRequest} request */
  async *stream(request) {
    try {
      yield* request.purpose ? await this.#aside(request, request.purpose) : this.#step(request)
    } catch (error) {
      rethrow(error)
    }
  }

  /** @param {ModelRequest} request */
  async *#step({ sessionId, model, reasoningEffort, messages, tools = [], signal }) {
    const agent = agentOf(this.#ctx, sessionId)
    const { session } = agent
    const turn = this.#turns.get(session) ?? { messageIds: new Set() }
    const params = {
      sessionId,
      preset: this.#presetOf(session),
      cwd: session.header.cwd,
      model,
      effort: reasoningEffort,
      policy: policyOf(this.#ctx, agent),
      tools,
      messages: messages.filter(({ id }) => turn.messageIds.delete(id)),
      hasResponses: messages.some(({ role }) => role === 'assistant'),
      replay: messages.findLast(({ source }) => source.replayState)?.source.replayState?.response,
    }
    for await (const item of this.#engine.stream('mode/step', params, signal)) {
      if (item.type === 'chunk' && item.chunk.type !== 'block-end') this.#records.endRetry(session)
      if (item.type === 'chunk') yield item.chunk
      else if (item.type === 'record') this.#records.append(session, item.record)
      else if (item.type === 'mirror') this.#mirrors.add(agent, item.callId, item.standIn)
      else turn.failure = item.failure
    }
  }

  /**
   * @param {ModelRequest} request
   * @param {string} purpose
   */
  #aside({ sessionId, messages, signal }, purpose) {
    const text = messages.at(-1)?.content.find((block) => block.type === 'text')?.text ?? ''
    return this.#engine.call('mode/aside', { sessionId, purpose, text }, { signal })
  }

  /** @param {Session} session */
  #presetOf(session) {
    return this.#ctx.sessionProjections.stateOf(session, 'agentPreset')
  }
}

/**
 * DSH shows the code of an `LlmError` only.
 * @param {unknown} error
 * @returns {never}
 */
function rethrow(error) {
  throw error instanceof CodedError ? new LlmError(error.message, error.code) : error
}
