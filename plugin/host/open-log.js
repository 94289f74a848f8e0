// Appends validated events to an open session. DSH's loop numbers the turns, so the loop must open and close each one.
import { randomUUID } from 'node:crypto'
import { LlmError } from '@deepseek-ai/dsh-llm'
import { noticeMessage } from './holds.js'

/** @import { Agent, Context, DshEvent } from '../dsh.js' */

export class OpenLog {
  #ctx
  #agent
  #hold
  #hasHead
  /**
   * Maps each event's sequence number during validation to its real one in the log.
   * @type {Map<number, number>}
   */
  #moved = new Map()

  /**
   * @param {Context} ctx
   * @param {Agent} agent
   * @param {import('./holds.js').Hold} hold
   * @param {boolean} hasHead The session already has a system message, so the one in the new events is skipped.
   */
  constructor(ctx, agent, hold, hasHead) {
    this.#ctx = ctx
    this.#agent = agent
    this.#hold = hold
    this.#hasHead = hasHead
  }

  /** @param {DshEvent[]} events Whole turns, and what lies between them. */
  append(events) {
    return this.#hold.exclusively(async () => {
      /** @type {DshEvent[] | undefined} */
      let turn
      for (const event of events) {
        this.#hold.throwIfOver()
        if (event.type === 'turn/start') turn = []
        else if (!turn) this.#appendOne(event)
        else if (event.type !== 'turn/end') turn.push(event)
        else {
          // A Stop meant for the user's prompt may cancel this turn instead. Apply it to the queue, and retry.
          if (!(await this.#runTurn(turn, event.data.reason))) {
            this.#hold.stop()
            if (!(await this.#runTurn(turn, event.data.reason))) throw new Error('DSH did not open a turn')
          }
          turn = undefined
          // DSH copies its projections for each turn once that is on disk. Many turns in one flush would stall it.
          await this.#ctx.sessions.flush(this.#agent.session)
        }
      }
      await this.#ctx.sessions.flush(this.#agent.session)
    })
  }

  /**
   * Returns false if the turn ended before its first step.
   * @param {DshEvent[]} events
   * @param {{ kind: string, error?: { message: string, code: string } }} ending
   */
  async #runTurn(events, ending) {
    const [agent, marker] = [this.#agent, noticeMessage(randomUUID(), 'A turn from outside DSH')]
    let isWritten = false
    const dispose = agent.ctx.on(
      'agent/pre-step',
      async ({ turn, messages }, next) => {
        // If the hold ends meanwhile, DSH goes on to the user's queued prompt.
        if (!messages.some(({ id }) => id === marker.id)) return next()
        for (const event of events) this.#appendOne(event, turn)
        isWritten = true
        if (ending.error) throw new LlmError(ending.error.message, ending.error.code)
        if (ending.kind === 'aborted') agent.cancel({ kind: 'user' }, { keepInbox: true })
        // Given no messages, DSH's loop ends the turn without calling a model.
        return { kind: 'enter', messages: [] }
      },
      { prepend: true },
    )
    await this.#hold.runTurn(marker).finally(dispose)
    return isWritten
  }

  /**
   * @param {DshEvent} event
   * @param {number} [turn]
   */
  #appendOne({ type, seq, data, surfaceOp, sourceEventSeqs }, turn) {
    if (type === 'system/message' && this.#hasHead) return
    /** @param {number} old */
    const moved = (old) => this.#moved.get(old) ?? old
    const { shadowedRange: range, shadowedSeqs } = data
    const renumbered = {
      ...data,
      ...(typeof data.turn === 'number' && { turn }),
      ...(range && { shadowedRange: { start: moved(range.start), end: moved(range.end) } }),
      ...(shadowedSeqs && { shadowedSeqs: shadowedSeqs.map(moved) }),
    }
    const intent = surfaceOp && {
      surfaceOp:
        surfaceOp === 'append'
          ? surfaceOp
          : { ...surfaceOp, startSeq: moved(surfaceOp.startSeq), endSeq: moved(surfaceOp.endSeq) },
      ...(sourceEventSeqs && { sourceEventSeqs: sourceEventSeqs.map(moved) }),
    }
    this.#moved.set(seq, this.#agent.session.append(type, renumbered, intent).seq)
  }
}
