// Keeps an open session from starting a turn while its agent or its log is changed.
//
// DSH's maintenance lock can be taken only between runs, and a run works through the whole prompt queue. So a hold also
// cancels each new turn before it is logged, and wakes the session (restarts its queue) when the hold ends.
import { randomUUID } from 'node:crypto'

/** @import { Agent, Context, Message } from '../dsh.js' */

/** The turn endings after which DSH continues with the next queued prompt. */
const GOOD_ENDINGS = ['completed', 'max-tokens']

/**
 * A message of a kind that DSH writes itself, so that every later DSH can read the log.
 * @type {(id: string, summary: string, text?: string) => Message}
 */
export const noticeMessage = (id, summary, text = summary) => ({
  id,
  role: 'user',
  source: { kind: 'tool-jobs', form: 'notice', summary },
  content: [{ type: 'text', text }],
})

export class Holds {
  /** @type {Map<Agent | undefined, Hold>} */
  #holds = new Map()

  /** @param {Context} ctx */
  constructor(ctx) {
    ctx.on('agent/status', ({ agent, status }) => status === 'running' && this.#holds.get(agent)?.runBegan())
    ctx.on('agent/inbox/inserted', ({ agent, message }) => this.#holds.get(agent)?.messageCame(message))
    ctx.on('session/event', (session, { type, data }) => {
      if (type === 'turn/end') this.#holds.get(ctx.agents.get(session.id))?.turnEnded(data.reason.kind)
    })
    ctx.effect(() => () => {
      for (const hold of this.#holds.values()) hold.end()
    })
  }

  /**
   * Stops new turns from starting until every caller has called `release`. A running turn continues.
   * @param {Agent} agent
   */
  take(agent) {
    const hold = this.#holds.get(agent) ?? new Hold(agent, () => this.#holds.delete(agent))
    this.#holds.set(agent, hold)
    hold.takers += 1
    return hold
  }

  /** @param {Agent} agent */
  of = (agent) => this.#holds.get(agent)
}

export class Hold {
  takers = 0
  /** The hold itself is changing the queue. */
  isRearranging = false
  #agent
  #onEnd
  #ended = Promise.withResolvers()
  /** @type {(() => Promise<void>) | undefined} */
  #unlock
  /** @type {Promise<unknown>} */
  #queue
  #isOver = false
  /** @type {'none' | 'due' | 'running'} */
  #ownTurn = 'none'
  /**
   * What the user's latest action asks of the queue once the hold ends.
   * @type {'nothing' | 'run' | 'stop'}
   */
  #wish = 'nothing'
  /** The hold must wake the session itself: DSH remembers a wake-up only for the lock under which it arrived. */
  #hasForgottenWake = false

  /**
   * @param {Agent} agent
   * @param {() => void} onEnd
   */
  constructor(agent, onEnd) {
    this.#agent = agent
    this.#onEnd = onEnd
    this.#queue = this.#lock()
  }

  get ended() {
    return this.#ended.promise
  }

  get isInOwnTurn() {
    return this.#ownTurn === 'running'
  }

  /**
   * Runs `job` after the running turn and all earlier jobs have finished.
   * @template T
   * @param {() => T | Promise<T>} job
   */
  exclusively(job) {
    const result = this.#queue.then(job)
    this.#queue = result.catch(() => {})
    return result
  }

  /**
   * Lets DSH run one turn, which starts with `message` and leaves the queue as it was. Call it inside `exclusively`.
   * @param {Message} message
   */
  async runTurn(message) {
    this.throwIfOver()
    const { inbox } = this.#agent
    const steers = inbox.nextStep
    this.#ownTurn = 'due'
    this.#hasForgottenWake = true
    this.#quietly(() => inbox.prepend('next-turn', message))
    this.#wake()
    await this.#unlock?.()
    await this.#lock()
    this.#ownTurn = 'none'
    const taken = steers.filter((steer) => inbox.nextStep.every(({ id }) => id !== steer.id))
    this.#quietly(() => {
      inbox.remove(message.id)
      inbox.splice('next-step', 0, 0, taken)
    })
    // DSH forgets a wake-up that came during this turn, as that of a hold which ended meanwhile.
    if (this.#isOver) this.#agent.whenIdle().then(() => this.#wakeIfOwed())
  }

  /** A hold ends under a running job when the engine dies or the plugin is unloaded. */
  throwIfOver() {
    if (this.#isOver) throw new Error('the hold on the session has ended')
  }

  /** The person has pressed Stop, so the queue waits for their next message. */
  stop() {
    this.#wish = 'stop'
  }

  /**
   * Makes `message` the first that is answered once the hold ends.
   * @param {Message} message
   */
  putFirst(message) {
    this.#agent.inbox.prepend('next-turn', message)
    this.#oweWake()
  }

  release() {
    if (--this.takers === 0) this.end()
  }

  end() {
    if (this.#isOver) return
    this.#isOver = true
    this.#onEnd()
    const agent = this.#agent
    this.#wakeIfOwed()
    // DSH keeps a pending wake-up even after Stop, so cancel the run that unlocking would start.
    const dispose = this.#wish === 'stop' ? agent.ctx.on('agent/status', () => this.#cancel()) : undefined
    Promise.resolve(this.#unlock?.())
      .then(dispose)
      .finally(() => this.#ended.resolve(undefined))
  }

  runBegan() {
    if (this.#ownTurn === 'due') this.#ownTurn = 'running'
    else this.#turnAway()
  }

  /** @param {Message} message */
  messageCame({ id, source }) {
    const wakes = source.kind === 'user' || this.#agent.inbox.nextTurn.some((it) => it.id === id)
    if (wakes && !this.isRearranging) this.#wish = 'run'
  }

  /** @param {string} ending */
  turnEnded(ending) {
    if (this.isInOwnTurn) return
    if (!GOOD_ENDINGS.includes(ending)) this.#wish = 'nothing'
    // When the microtask runs, DSH has created the next turn's abort signal but has not checked it yet.
    else if (this.#agent.inbox.hasPending) queueMicrotask(() => this.#isOver || this.#turnAway())
  }

  async #lock() {
    while (!this.#isOver) {
      const { promise, resolve } = Promise.withResolvers()
      try {
        const unlocked = this.#agent.runMaintenance((signal) => {
          signal.addEventListener('abort', () => this.stop())
          return promise
        })
        this.#unlock = () => {
          resolve(undefined)
          return unlocked
        }
        return
      } catch {
        await this.#agent.whenIdle()
      }
    }
  }

  #turnAway() {
    this.#oweWake()
    this.#cancel()
  }

  #oweWake() {
    this.#wish = 'run'
    this.#hasForgottenWake = true
  }

  #wakeIfOwed() {
    if (this.#wish === 'run' && this.#hasForgottenWake && this.#agent.inbox.hasPending) this.#wake()
  }

  #cancel() {
    this.#agent.cancel({ kind: 'user' }, { keepInbox: true })
  }

  /** DSH starts its queue only when a message arrives, so add a dummy message and remove it again. */
  #wake() {
    const message = noticeMessage(randomUUID(), 'Continue')
    this.#quietly(() => {
      this.#agent.followup(message)
      this.#agent.inbox.remove(message.id)
    })
  }

  /** @param {() => void} changeQueue */
  #quietly(changeQueue) {
    this.isRearranging = true
    try {
      changeQueue()
    } finally {
      this.isRearranging = false
    }
  }
}
