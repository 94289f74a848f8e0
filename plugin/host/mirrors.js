// An agent runs its tools itself. For DSH to draw a call as a card, a stand-in tool waits for the agent's result.

/** @import { Agent, Context, Disposer, MirroredValue, Session, ToolExecution } from '../dsh.js' */
/** @import { ResultReply, StepItem } from '../wire.js' */
/** @import { Engine } from './engine.js' */

const STAND_IN = {
  description: "A tool that the session's agent runs.",
  parameters: { type: 'object' },
  isConcurrencySafe: () => true,
  output: {
    schema: {},
    render: (/** @type {unknown} */ _, /** @type {MirroredValue} */ value) => value.content,
    presentationMeta: (/** @type {unknown} */ _, /** @type {MirroredValue} */ value) => value.meta ?? {},
  },
  execute: () => Promise.reject(new Error("Only the session's agent runs this tool.")),
}

export class Mirrors {
  /**
   * Stand-in tools last for one step, so none is ever offered to a model.
   * @type {Map<Session, { ifStopped: Map<string, ResultReply>, tools: Map<string, Disposer> }>}
   */
  #steps = new Map()

  /**
   * @param {Context} ctx
   * @param {Engine} engine
   * @param {import('./records.js').Records} records
   */
  constructor(ctx, engine, records) {
    /** @param {ToolExecution} call */
    const isMirrored = ({ agent, callId }) => agent && this.#steps.get(agent.session)?.ifStopped.has(callId)
    /** @param {ToolExecution} call */
    const result = async ({ agent, name, callId, signal }) => {
      const step = agent && this.#steps.get(agent.session)
      if (!step) return
      const { session } = agent
      const { content, error, meta, value, todos, entersPlanMode } = await engine
        .call('live/result', { sessionId: agent.id, callId }, { signal, onItem: (it) => records.append(session, it) })
        .catch((error) => step.ifStopped.get(callId) ?? Promise.reject(error))
      if (todos) session.append('todo/write', { todos })
      if (entersPlanMode) ctx.agentPresets.serviceFor(agent, 'planMode')?.set(agent, true)
      if (error) return { isError: true, error, content }
      return { value: step.tools.has(name) ? { content, meta } : value }
    }
    // Skip DSH's permission checks: they cannot stop a call that the agent runs, and the agent has its own approvals.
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
   * @param {StepItem & { type: 'mirror' }} call
   */
  add(agent, { callId, standIn: name, ifStopped }) {
    const step = this.#steps.get(agent.session) ?? { ifStopped: new Map(), tools: new Map() }
    this.#steps.set(agent.session, step)
    step.ifStopped.set(callId, ifStopped)
    if (name && !step.tools.has(name)) step.tools.set(name, agent.ctx.get('tools').register({ ...STAND_IN, name }))
  }

  /** @param {Session} session */
  #clear(session) {
    for (const dispose of this.#steps.get(session)?.tools.values() ?? []) dispose()
    this.#steps.delete(session)
  }
}
