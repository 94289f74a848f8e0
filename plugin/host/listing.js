// DSH's session list never reads a cold log: it takes each title and time from a cache, which this fills.
import { Fold, inSlices, SLICE_EVENTS } from './fold.js'

/** @import { Context, DshEvent, LogHandle } from '../dsh.js' */

/** @param {DshEvent[]} events */
const isLong = (events) => events.length > 4 * SLICE_EVENTS

export class Listing {
  /**
   * The rows of logs that were just written, so that publishing need not read them again.
   * @type {Map<string, { header: LogHandle['header'], row: object }>}
   */
  #prepared = new Map()
  /**
   * The revision at which each long log was last written here. DSH reads a log in one go, so a long one is read only if
   * another process has changed it since.
   * @type {Map<string, string | undefined>}
   */
  #revisions = new Map()
  #ctx

  /** @param {Context} ctx */
  constructor(ctx) {
    this.#ctx = ctx
  }

  /**
   * @param {LogHandle} log Still open for writing.
   * @param {DshEvent[]} events All of it.
   */
  async noteWritten(log, events) {
    await this.#prepare(log, events)
    if (isLong(events)) this.#revisions.set(log.header.id, await this.#revisionOf(log.header.id))
  }

  /** @param {string} sessionId */
  async #revisionOf(sessionId) {
    return (await this.#ctx.sessionPersistence.stat(sessionId))?.revision
  }

  /**
   * @param {LogHandle} log
   * @param {DshEvent[]} events All of it.
   */
  async #prepare({ header, inheritedEventCount }, events) {
    const ahead = isLong(events) && (await this.#foldAhead(header, inheritedEventCount, events))
    const snapshot = ahead || this.#ctx.sessionProjectionCache.coldSnapshot(header, inheritedEventCount, events)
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
   * Spares DSH from folding and copying a long log's projections in one go. The cache's table is not public, so this
   * returns nothing if DSH lacks it or does not accept the record.
   * @param {LogHandle['header']} header
   * @param {number} inheritedEventCount
   * @param {DshEvent[]} events
   */
  async #foldAhead(header, inheritedEventCount, events) {
    const fold = new Fold(this.#ctx, header, inheritedEventCount)
    await inSlices(events, (slice) => fold.add(slice))
    const { id, version: formatVersion, createdAt, cwd, isSeeded } = header
    const identity = { formatVersion, createdAt, cwd, isSeeded, inheritedEventCount }
    const [cache, rows] = [this.#ctx.sessionProjectionCache, fold.checkpoint]
    // The outline has an entry for each turn. The page needs it only once it opens the session, and gets it then.
    const listed = Object.keys(rows).filter((key) => key !== 'turnOutline')
    return cache.table
      ?.put(id, { identity, rows })
      .then(() => cache.cachedSnapshot(header, listed))
      .catch(() => undefined)
  }

  /** @param {string} sessionId */
  async publish(sessionId) {
    const ctx = this.#ctx
    if (!this.#prepared.has(sessionId) && !ctx.sessions.get(sessionId)) {
      const written = this.#revisions.get(sessionId)
      if (written && written === (await this.#revisionOf(sessionId))) return
      const handle = await ctx.sessionPersistence.open(sessionId, 'read')
      await this.#prepare(handle, (await handle.read().finally(() => handle.close())).events)
    }
    const prepared = this.#prepared.get(sessionId)
    this.#prepared.delete(sessionId)
    if (!prepared || ctx.sessions.get(sessionId)) return
    // This method is not public. Without it attaching still works, but first reads every stored header.
    await ctx.workspaceRegistry.indexHeader?.(prepared.header)
    ctx.emit('api-session/added', prepared.row)
  }
}
