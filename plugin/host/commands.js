// Fills each session's `/` menu with the agent's commands, and with those of Gangway's that apply to its mode.
import { randomUUID } from 'node:crypto'

/** @import { Agent, CommandDefinition, Context, Disposer } from '../dsh.js' */
/** @import { CommandInfo, MenuEntry } from '../wire.js' */

export class Commands {
  #ctx
  #engine
  #modes
  /** @type {CommandInfo[]} */
  #own = []
  /**
   * Registered commands, keyed by their JSON. Unchanged ones are kept, since every change makes open pages refetch.
   * @type {WeakMap<Agent, Map<string, { name: string, dispose: Disposer }>>}
   */
  #offered = new WeakMap()
  #isFollowing = false

  /**
   * @param {Context} ctx
   * @param {import('./engine.js').Engine} engine
   * @param {import('./modes.js').Modes} modes
   */
  constructor(ctx, engine, modes) {
    this.#ctx = ctx
    this.#engine = engine
    this.#modes = modes
  }

  /** @param {CommandInfo[]} own */
  follow(own) {
    const ctx = this.#ctx
    this.#own = own
    ctx.on('agent/created', ({ agent }) => this.#check(agent, true))
    ctx.on('agent-preset/selected', (sessionId) => this.#check(ctx.agents.get(sessionId), true))
    ctx.effect(() => {
      this.#isFollowing = true
      for (const agent of ctx.agents.list()) this.#check(agent, true)
      return () => {
        this.#isFollowing = false
        for (const agent of ctx.agents.list()) this.#offer(agent, [])
      }
    })
  }

  /** @returns {import('./rpc.js').Handlers} */
  handlers = () => ({
    'commands/announce': ({ agent: mode, cwd }) => {
      for (const agent of this.#ctx.agents.list())
        if (agent.session.header.cwd === cwd && this.#modes.of(agent.session)?.id === mode) this.#check(agent, false)
    },
  })

  /**
   * @param {Agent | undefined} agent
   * @param {boolean} isNewMode
   */
  #check(agent, isNewMode) {
    if (agent)
      this.#update(agent, isNewMode).catch((error) =>
        console.warn(`A session lacks commands: ${error.code ?? error.name}`),
      )
  }

  /**
   * @param {Agent} agent
   * @param {boolean} isNewMode
   */
  async #update(agent, isNewMode) {
    // Wait until all of DSH's projections have seen the event that triggered this update.
    await Promise.resolve()
    const mode = this.#modes.of(agent.session)
    const own = this.#own.filter(({ isForDshToo }) => isForDshToo || mode)
    if (isNewMode) this.#offer(agent, own)
    if (!mode) return
    const offered = [...(this.#offered.get(agent)?.values() ?? [])].map(({ name }) => name)
    const others = agent.ctx
      .get('commands')
      .list(agent)
      .filter(({ name }) => !offered.includes(name))
    const taken = [...others, ...own].map(({ name }) => name)
    const params = { agent: mode.id, cwd: agent.session.header.cwd, taken, renews: isNewMode }
    const entries = await this.#engine.call('live/commands', params)
    if (this.#isFollowing && mode === this.#modes.of(agent.session)) this.#offer(agent, [...own, ...entries])
  }

  /**
   * @param {Agent} agent
   * @param {(CommandInfo | MenuEntry)[]} commands
   */
  #offer(agent, commands) {
    const wanted = new Map(commands.map((command) => [JSON.stringify(command), command]))
    const offered = this.#offered.get(agent) ?? new Map()
    this.#offered.set(agent, offered)
    for (const [key, { dispose }] of offered) {
      if (wanted.delete(key)) continue
      dispose()
      offered.delete(key)
    }
    for (const [key, command] of wanted) {
      const { name, description, hint } = command
      const isAgentCommand = 'trigger' in command
      const handler = isAgentCommand ? promptWith(agent, command.trigger) : this.#runInEngine(agent, name)
      const input = hint ? { hint, attachments: isAgentCommand } : undefined
      offered.set(key, { name, dispose: agent.ctx.get('commands').register({ name, description, input, handler }) })
    }
  }

  /** @type {(agent: Agent, name: string) => CommandDefinition['handler']} */
  #runInEngine =
    (agent, name) =>
    ({ rawInput }) =>
      this.#engine.call('command/run', { sessionId: agent.id, name, input: rawInput }).then(
        (text) => ({ kind: 'success', text }),
        // The page translates a reply by the code on its last line.
        (error) => ({ kind: 'error', text: `${error.message}\n${error.code}` }),
      )
}

/**
 * An agent's command is sent to the agent as an ordinary prompt.
 * @type {(agent: Agent, trigger: string) => CommandDefinition['handler']}
 */
const promptWith =
  (agent, trigger) =>
  async ({ rawInput, attachments }) => {
    const text = `${trigger}${rawInput}`.trimEnd()
    const content = [{ type: /** @type {const} */ ('text'), text }, ...attachments]
    agent.followup({ id: randomUUID(), role: 'user', source: { kind: 'user' }, content })
    return { kind: 'success' }
  }
