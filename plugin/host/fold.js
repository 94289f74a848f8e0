// Computes DSH's projections of a log in slices, so that a long log does not block DSH.
import { setImmediate } from 'node:timers/promises'

/** @import { Checkpoint, Context, DshEvent, LogHeader } from '../dsh.js' */

export const SLICE_EVENTS = 500

export class Fold {
  #ctx
  #header
  #inherited
  /** @type {Checkpoint} */
  #checkpoint = {}
  #seq = 0
  /**
   * DSH copies its whole turn outline for each new turn, which is quadratic. It reads only the last turn, so the
   * earlier ones are kept here until the end.
   * @type {unknown[]}
   */
  #earlierTurns = []

  /**
   * @param {Context} ctx
   * @param {LogHeader} header
   * @param {number} inherited How many events a branch has from its parent.
   */
  constructor(ctx, header, inherited) {
    this.#ctx = ctx
    this.#header = header
    this.#inherited = inherited
  }

  /** @param {DshEvent[]} events */
  add(events) {
    const { sessionProjections } = this.#ctx
    const restored = sessionProjections.restore(this.#checkpoint, events, this.#seq, this.#header, this.#inherited)
    const turns = restored.checkpoint.turnOutline?.val.turns ?? []
    for (const turn of turns.slice(0, -1)) this.#earlierTurns.push(turn)
    this.#checkpoint = withTurns(restored.checkpoint, turns.slice(-1))
    this.#seq += events.length
  }

  get checkpoint() {
    return withTurns(this.#checkpoint, this.#earlierTurns.concat(this.#checkpoint.turnOutline?.val.turns ?? []))
  }
}

/** @type {(checkpoint: Checkpoint, turns: unknown[]) => Checkpoint} */
function withTurns(checkpoint, turns) {
  const outline = checkpoint.turnOutline
  return outline?.val.turns
    ? { ...checkpoint, turnOutline: { ...outline, val: { ...outline.val, turns } } }
    : checkpoint
}

/**
 * Gives `take` the events in slices, between which DSH can do other work.
 * @param {DshEvent[]} events
 * @param {(slice: DshEvent[]) => unknown} take
 */
export async function inSlices(events, take) {
  for (let at = 0; at < events.length; at += SLICE_EVENTS) {
    if (at) await setImmediate()
    await take(events.slice(at, at + SLICE_EVENTS))
  }
}
