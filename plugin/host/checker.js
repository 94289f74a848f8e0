// DSH's `append` accepts logs that DSH later refuses to open, so the checks of opening are run before a write.
import { Fold, inSlices } from './fold.js'
import { CodedError } from './rpc.js'
import { readStrictly } from './strict-reader.js'

/** @import { Context, DshEvent, LogHeader } from '../dsh.js' */

export class Checker {
  #header
  #inherited
  #fold
  /** @type {DshEvent[]} */
  #events = []

  /**
   * @param {Context} ctx
   * @param {LogHeader} header
   * @param {number} inherited How many events a branch has from its parent.
   */
  constructor(ctx, header, inherited) {
    this.#header = header
    this.#inherited = inherited
    this.#fold = new Fold(ctx, header, inherited)
  }

  /** @param {DshEvent[]} events */
  add(events) {
    return inSlices(events, (slice) => {
      this.#events.push(...slice)
      return rejecting(() => this.#fold.add(slice))
    })
  }

  /** The state of each projection after all the events so far. */
  get projections() {
    return this.#fold.checkpoint
  }

  finish() {
    return rejecting(async () => {
      await readStrictly(this.#header, this.#inherited, this.#events)
      // A fold validates the state that it starts from, so an empty fold validates the final state.
      this.#fold.add([])
    })
  }
}

/** @param {() => unknown} check */
async function rejecting(check) {
  try {
    await check()
  } catch (error) {
    const message = `DSH would not be able to open this session (${error}). Nothing was written. Please report this.`
    throw new CodedError({ code: 'LOG_REJECTED', message })
  }
}
