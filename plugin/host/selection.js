// Reports each model pick and prompt to the engine, and changes the session's mode or model as the engine decides.
import { choicesOf, pickOf, prepareParamsOf } from './choices.js'
import { isEngineDown } from './engine.js'
import { noticeMessage } from './holds.js'
import { changePreset, finishTurnOn } from './presets.js'
import { openAgent } from './turns.js'

/** @import { Agent, Context, Message, Session } from '../dsh.js' */
/** @import { FollowUp, Selection, SelectionParams } from '../wire.js' */
/** @import { Engine } from './engine.js' */
/** @import { Holds } from './holds.js' */
/** @import { Modes } from './modes.js' */

export class Selections {
  #ctx
  #engine
  #holds
  #modes
  #isCorrecting = false
  /** @type {WeakMap<Session, Selection | undefined>} */
  #atTurnStart = new WeakMap()
  /**
   * Ids of steering messages that were moved to the queue for the next turn.
   * @type {Set<string>}
   */
  #deferred = new Set()

  /**
   * @param {Context} ctx
   * @param {Engine} engine
   * @param {Holds} holds
   * @param {Modes} modes
   */
  constructor(ctx, engine, holds, modes) {
    this.#ctx = ctx
    this.#engine = engine
    this.#holds = holds
    this.#modes = modes
  }

  follow() {
    const ctx = this.#ctx
    ctx.on('agent/created', ({ agent }) => this.#check(agent))
    ctx.on('agent-preset/selected', (sessionId) => this.#check(ctx.agents.get(sessionId)))
    ctx.on('agent/inbox/inserted', ({ agent, message }) => this.#messageCame(agent, message))
    ctx.on('agent/inbox/claimed', ({ message }) => this.#deferred.delete(message.id))
    ctx.on('session/event', (session, { type, data }) => {
      if (type === 'turn/start') this.#atTurnStart.set(session, pickOf(ctx, session))
      const agent = type === 'model/selection' && !this.#isCorrecting && ctx.agents.get(session.id)
      if (agent) this.#picked(agent, data)
    })
    // The plugin may have been reloaded between a pick and the end of its turn.
    for (const agent of ctx.agents.list()) this.#check(agent)
  }

  /** @param {Session} session */
  atTurnStart = (session) => this.#atTurnStart.get(session)

  /**
   * Changes a session's model without treating the change as the user's own pick.
   * @param {Agent} agent
   * @param {Selection} selection
   */
  select(agent, selection) {
    this.#isCorrecting = true
    try {
      // Only this non-public method also updates the next request's model and the input that the composer accepts.
      const { agents } = this.#ctx.sessionController
      if (agents?.selectForNextRequest) agents.selectForNextRequest(agent, selection)
      else agent.session.append('model/selection', selection)
    } finally {
      this.#isCorrecting = false
    }
  }

  /** @returns {import('./rpc.js').Handlers} */
  handlers = () => ({
    'session/choices': async ({ sessionId }) => choicesOf(this.#ctx, (await openAgent(this.#ctx, sessionId)).session),

    'session/pick': async ({ sessionId, selection, followUp }) => {
      const agent = await openAgent(this.#ctx, sessionId)
      const isBusy = agent.status === 'running'
      if (isBusy && followUp) return true
      this.select(agent, selection)
      const change = this.#change(agent, followUp)
      return isBusy || change
    },
  })

  /**
   * @param {Agent} agent
   * @param {Selection} selection
   */
  #picked(agent, selection) {
    this.#check(agent, true)
    if (!this.#modes.fits(agent.session, selection)) this.#change(agent)
  }

  /**
   * @param {Agent} agent
   * @param {Message} message
   */
  #messageCame(agent, message) {
    const hold = this.#holds.of(agent)
    if (message.source.kind !== 'user' || hold?.isRearranging) return
    const isSteer = agent.inbox.nextStep.some(({ id }) => id === message.id)
    const isIdle = agent.status === 'idle' || hold?.isInOwnTurn
    const wouldOvertake = agent.inbox.nextTurn.some(({ id }) => (isIdle && hold) || this.#deferred.has(id))
    const isForNextAgent = !isIdle && this.#modes.isLeaving(agent.session)
    if (isSteer && (wouldOvertake || isForNextAgent || hold?.isInOwnTurn)) {
      this.#deferred.add(message.id)
      agent.inbox.remove(message.id)
      agent.inbox.append('next-turn', message)
    } else if (isIdle) {
      this.#settle(agent)
      this.#holds.of(agent)?.messageCame(message)
    }
  }

  /**
   * @param {Agent} agent
   * @param {FollowUp | null} [followUp]
   */
  #change(agent, followUp) {
    if (agent.status === 'running') finishTurnOn(agent, this.#modes, this.atTurnStart(agent.session))
    return this.#settle(agent, followUp)
  }

  /**
   * Holds the next turn back until the mode fits the picker, and the engine has prepared the log.
   * Returns whether the mode now matches the picker.
   * @param {Agent} agent
   * @param {FollowUp | null} [followUp]
   */
  async #settle(agent, followUp) {
    const hold = this.#holds.take(agent)
    try {
      const isAsPicked = await hold.exclusively(() => this.#align(agent))
      if (followUp && isAsPicked && agent.inbox.nextTurn[0]?.id !== followUp.messageId)
        hold.putFirst(noticeMessage(followUp.messageId, followUp.summary, followUp.text))
      const prepare = async () => this.#engine.call('turn/prepare', await prepareParamsOf(this.#ctx, agent.session))
      // If the engine dies, the next one finishes the work, or the prompt would overtake the outside turns that are left.
      if (agent.inbox.hasPending)
        await prepare().catch((error) => (isEngineDown(error) ? prepare() : Promise.reject(error)))
      return isAsPicked
    } catch (error) {
      // A warning is enough: the engine refuses the step if the prompt would reach the wrong agent.
      this.#warn(error)
      return !this.#modes.isLeaving(agent.session)
    } finally {
      hold.release()
    }
  }

  /**
   * Returns false if DSH could not change the mode.
   * @param {Agent} agent
   */
  async #align(agent) {
    const preset = await this.#correct(agent, { isPick: false })
    // Just after a reload of the plugin, the modes are still being registered.
    if (preset) await this.#modes.registerPresets()
    const obstacle = preset && (await changePreset(this.#ctx, agent, preset).catch((error) => error.message))
    if (obstacle) await this.#correct(agent, { isPick: false, obstacle })
    return !obstacle
  }

  /**
   * @param {Agent | undefined} agent
   * @param {boolean} isPick
   */
  #check(agent, isPick = false) {
    if (!agent) return
    this.#correct(agent, { isPick }).then(
      (preset) => (preset ? this.#change(agent) : undefined),
      (error) => this.#warn(error),
    )
  }

  /**
   * Corrects the session's model. Returns the mode to switch to, if the session is in the wrong one.
   * @param {Agent} agent
   * @param {Omit<SelectionParams, 'choices'>} occasion
   */
  async #correct(agent, occasion) {
    const [ctx, { session }] = [this.#ctx, agent]
    // Read the default before any await: DSH is about to overwrite it with the user's pick.
    const before = ctx.agentDefaultModel.currentSelection()
    const choices = { ...(await choicesOf(ctx, session)), default: before }
    const stateOf = () => JSON.stringify([pickOf(ctx, session), ctx.sessionProjections.stateOf(session, 'agentPreset')])
    const state = stateOf()
    const { preset, select, saveDefault } = await this.#engine.call('live/selection', { choices, ...occasion })
    const isCurrent = state === stateOf()
    if (select && isCurrent) this.select(agent, select)
    if (saveDefault) await ctx.agentDefaultModel.saveSelection(saveDefault)
    return isCurrent ? preset : null
  }

  /** @param {any} error */
  #warn(error) {
    console.warn(`Gangway could not prepare a session for its next turn: ${error.code ?? error.name}`)
  }
}
