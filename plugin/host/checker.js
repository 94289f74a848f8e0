// `append` accepts logs that DSH later refuses to open. These are the checks that opening makes.
import { sessionFormatCatalog as format } from '@deepseek-ai/dsh-session-format-catalog'
import { Fold, inSlices } from './fold.js'
import { CodedError } from './rpc.js'

/** @import { Context, DshEvent, LogHeader } from '../dsh.js' */

export class Checker {
  #reader
  #fold

  /**
   * @param {Context} ctx
   * @param {LogHeader} header
   * @param {number} inherited How many events a branch has from its parent.
   */
  constructor(ctx, header, inherited) {
    const encoded = format.encodeCurrentHeader({ delegationDepth: 0, ...header }, inherited)
    this.#reader = format.createRestore(encoded, { recovery: 'strict', validation: 'current' })
    this.#fold = new Fold(ctx, header, inherited)
  }

  /** @param {DshEvent[]} events */
  add(events) {
    return inSlices(events, (slice) =>
      rejecting(() => {
        for (const event of slice) this.#reader.decodeRow(format.encodeCurrentEvent(event))
        this.#fold.add(slice)
      }),
    )
  }

  finish() {
    rejecting(() => {
      this.#reader.finish()
      // A fold validates the state that it starts from, so the last state needs one more.
      this.#fold.add([])
    })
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
