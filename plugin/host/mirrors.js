// Claude runs its tools itself. For DSH to draw a call as a card, a stand-in tool waits for Claude's result.

/** @import { Agent, Context, Disposer, MirroredValue, Session, ToolExecution } from '../dsh.js' */
/** @import { Engine } from './engine.js' */

const STAND_IN = {
  description: 'A tool that Claude Code runs.',
  parameters: { type: 'object' },
  isConcurrencySafe: () => true,
  output: {
    schema: {},
    render: (/** @type {unknown} */ _, /** @type {MirroredValue} */ value) => value.content,
    presentationMeta: (/** @type {unknown} */ _, /** @type {MirroredValue} */ value) => value.meta ?? {},
  },
  execute: () => Promise.reject(new Error('Only Claude Code runs this tool.')),
}

export class Mirrors {
  /**
   * They last for one step, so none is ever offered to a model.
   * @type {Map<Session, { callIds: Set<string>, tools: Map<string, Disposer> }>}
   */
  #steps = new Map()

  /**
   * @param {Context} ctx
   * @param {Engine} engine
   * @param {import('./records.js').Records} records
   */
  constructor(ctx, engine, records) {
    /** @param {ToolExecution} call */
    const isMirrored = ({ agent, callId }) => agent && this.#steps.get(agent.session)?.callIds.has(callId)
    /** @param {ToolExecution} call */
    const result = async ({ agent, name, callId, signal }) => {
      if (!agent) return
      const { session } = agent
      const { content, error, meta, value, todos, planMode } = await engine.call(
        'mode/result',
        { sessionId: agent.id, callId },
        { signal, onItem: (record) => records.append(session, record) },
      )
      if (todos) session.append('todo/write', { todos })
      if (planMode !== null) ctx.agentPresets.serviceFor(agent, 'planMode')?.set(agent, planMode)
      if (error !== null) return { isError: true, error: { message: error }, content }
      return { value: this.#steps.get(session)?.tools.has(name) ? { content, meta } : value }
    }
    // DSH's gates could not stop such a call; Claude asks for its own approvals.
    const first = { prepend: true }
    ctx.on('tools/pre-execute', (call, next) => (isMirrored(call) ? { kind: 'allow' } : next()), first)
    ctx.on('tools/execute', (call, next) => (isMirrored(call) ? result(call) : next()), first)
    ctx.on('session/event', (session, event) => event.type === 'step/end' && this.#clear(session))
    ctx.effect(() => () => {
      for (const session of this.#steps.keys()) this.#clear(session)
    })
  }

  /**
   * @param {Agent} agent
   * @param {string} callId
   * @param {string | null} name Null for one of DSH's own tools, which needs no stand-in.
   */
  add(agent, callId, name) {
    const step = this.#steps.get(agent.session) ?? { callIds: new Set(), tools: new Map() }
    this.#steps.set(agent.session, step)
    step.callIds.add(callId)
    if (name && !step.tools.has(name)) step.tools.set(name, agent.ctx.get('tools').register({ ...STAND_IN, name }))
  }

  /** @param {Session} session */
  #clear(session) {
    for (const dispose of this.#steps.get(session)?.tools.values() ?? []) dispose()
    this.#steps.delete(session)
  }
}
