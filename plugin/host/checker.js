// `append` accepts logs that DSH later refuses to open. These are the checks that opening makes.
import { sessionFormatCatalog as format } from '@deepseek-ai/dsh-session-format-catalog'
import { CodedError } from './rpc.js'

/** @import { Context, DshEvent, LogHeader } from '../dsh.js' */

export class Checker {
  #ctx
  #header
  #inherited
  #reader
  #checkpoint = {}
  #seq = 0

  /**
   * @param {Context} ctx
   * @param {LogHeader} header
   * @param {number} inherited How many events a branch has from its parent.
   */
  constructor(ctx, header, inherited) {
    this.#inherited = inherited
    this.#ctx = ctx
    this.#header = header
    const encoded = format.encodeCurrentHeader({ delegationDepth: 0, ...header }, inherited)
    this.#reader = format.createRestore(encoded, { recovery: 'strict', validation: 'current' })
  }

  /** @param {DshEvent[]} events */
  add(events) {
    rejecting(() => {
      for (const event of events) this.#reader.decodeRow(format.encodeCurrentEvent(event))
      this.#fold(events)
    })
  }

  finish() {
    rejecting(() => {
      this.#reader.finish()
      // A fold validates the state that it starts from, so the last state needs one more.
      this.#fold([])
    })
  }

  /** @param {DshEvent[]} events */
  #fold(events) {
    const { sessionProjections } = this.#ctx
    this.#checkpoint = sessionProjections.restore(
      this.#checkpoint,
      events,
      this.#seq,
      this.#header,
      this.#inherited,
    ).checkpoint
    this.#seq += events.length
  }
}

/** @param {() => void} check */
function rejecting(check) {
  try {
    check()
  } catch (error) {
    const message = `DSH would not be able to open this session (${error}). Nothing was written. Please report this.`
    throw new CodedError({ code: 'LOG_REJECTED', message })
  }
}
