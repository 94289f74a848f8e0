// Keeps an open session from starting a turn while its agent or its log is changed.
//
// DSH's own lock, maintenance, can be taken only between runs, and a run goes on through the whole queue. So a hold also
// turns away each turn before it is logged, and wakes the session again afterwards.
import { randomUUID } from 'node:crypto'

/** @import { Agent, Context, Message } from '../dsh.js' */

/** The endings after which DSH goes on with its queue. */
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
   * From now on no turn starts, until every taker has called `release`. A running turn goes on.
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
   * What the person last wanted of the queue.
   * @type {'nothing' | 'run' | 'stop'}
   */
  #wish = 'nothing'
  /** DSH remembers a wake only for as long as the lock under which it came. */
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
   * Runs `job` once no turn and no earlier job runs.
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
    if (this.#wish === 'run' && this.#hasForgottenWake && agent.inbox.hasPending) this.#wake()
    // A Stop does not make DSH forget the wake.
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
    // By then DSH has made the next turn's signal, and has yet to look at it.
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

  #cancel() {
    this.#agent.cancel({ kind: 'user' }, { keepInbox: true })
  }

  /** DSH wakes only for a new message. */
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
