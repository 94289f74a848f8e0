// DSH's session list never reads a cold log: it takes each title and time from a cache, which this fills.
import { Fold, inSlices, SLICE_EVENTS } from './fold.js'

/** @import { Context, DshEvent, LogHandle } from '../dsh.js' */

export class Listing {
  /**
   * The rows of logs that were just written, so that publishing need not read them again.
   * @type {Map<string, { header: LogHandle['header'], row: object }>}
   */
  #prepared = new Map()
  #ctx

  /** @param {Context} ctx */
  constructor(ctx) {
    this.#ctx = ctx
  }

  /**
   * @param {LogHandle} log
   * @param {DshEvent[]} events All of it.
   */
  async prepare({ header, inheritedEventCount }, events) {
    if (events.length > 2 * SLICE_EVENTS) await this.#foldAhead(header, inheritedEventCount, events)
    const snapshot = this.#ctx.sessionProjectionCache.coldSnapshot(header, inheritedEventCount, events)
    const listed = snapshot.values.sessionListMetadata
    const row = {
      sessionId: header.id,
      cwd: header.cwd,
      parentSessionId: header.parentSession,
      origin: header.origin,
      updatedAt: Math.max(header.createdAt, listed?.lastPromptAt ?? 0),
      agentAvailable: false,
      formatStatus: 'current',
      running: false,
      blank: listed?.blank ?? false,
      projections: { kind: 'cached', ...snapshot },
    }
    // DSH sends no event that holds `undefined`.
    this.#prepared.set(header.id, {
      header,
      row: Object.fromEntries(Object.entries(row).filter(([, it]) => it !== undefined)),
    })
  }

  /**
   * Spares DSH from folding a long log in one go. `put` is not public, and a record that DSH does not like is only ignored.
   * @param {LogHandle['header']} header
   * @param {number} inheritedEventCount
   * @param {DshEvent[]} events
   */
  async #foldAhead(header, inheritedEventCount, events) {
    const fold = new Fold(this.#ctx, header, inheritedEventCount)
    await inSlices(events, (slice) => fold.add(slice))
    const { id, version: formatVersion, createdAt, cwd, isSeeded } = header
    const identity = { formatVersion, createdAt, cwd, isSeeded, inheritedEventCount }
    await this.#ctx.sessionProjectionCache.put?.(id, identity, fold.checkpoint).catch(() => {})
  }

  /** @param {string} sessionId */
  async publish(sessionId) {
    const ctx = this.#ctx
    if (!this.#prepared.has(sessionId) && !ctx.sessions.get(sessionId)) {
      const handle = await ctx.sessionPersistence.open(sessionId, 'read')
      await this.prepare(handle, (await handle.read().finally(() => handle.close())).events)
    }
    const prepared = this.#prepared.get(sessionId)
    this.#prepared.delete(sessionId)
    if (!prepared || ctx.sessions.get(sessionId)) return
    // This method is not public. Without it attaching still works, but first reads every stored header.
    await ctx.workspaceRegistry.indexHeader?.(prepared.header)
    ctx.emit('api-session/added', prepared.row)
  }
}
