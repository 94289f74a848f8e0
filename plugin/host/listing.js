// DSH's session list never reads a cold log: it takes each title and time from a cache, which this fills.
import { Fold, inSlices, SLICE_EVENTS } from './fold.js'

/** @import { Checkpoint, Context, DshEvent, LogHandle, LogHeader, Snapshot } from '../dsh.js' */

/** @param {DshEvent[]} events */
const isLong = (events) => events.length > 4 * SLICE_EVENTS

export class Listing {
  /**
   * The projections of logs that were just written, so that publishing need not read them again.
   * @type {Map<string, { header: LogHeader, snapshot: Promise<Snapshot> }>}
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
   * @param {DshEvent[]} events The whole log.
   * @param {Checkpoint} [folded] The log's projections.
   */
  async noteWritten(log, events, folded) {
    const [{ header }, snapshot] = [log, this.#cache(log, events, folded)]
    // A failure is reported when the session is published.
    snapshot.catch(() => {})
    this.#prepared.set(header.id, { header, snapshot })
    if (isLong(events)) this.#revisions.set(header.id, await this.#revisionOf(header.id))
  }

  /** @param {string} sessionId */
  async publish(sessionId) {
    const [ctx, written] = [this.#ctx, this.#prepared.get(sessionId)]
    this.#prepared.delete(sessionId)
    const prepared = written ?? (ctx.sessions.get(sessionId) ? undefined : await this.#readIfChanged(sessionId))
    if (!prepared) return
    const row = rowOf(prepared.header, await prepared.snapshot)
    if (ctx.sessions.get(sessionId)) return
    // This method is not public. Without it attaching still works, but first reads every stored header.
    await ctx.workspaceRegistry.indexHeader?.(prepared.header)
    ctx.emit('api-session/added', row)
  }

  /** @param {string} sessionId */
  async #readIfChanged(sessionId) {
    const written = this.#revisions.get(sessionId)
    if (written && written === (await this.#revisionOf(sessionId))) return
    const log = await this.#ctx.sessionPersistence.open(sessionId, 'read')
    const { events } = await log.read().finally(() => log.close())
    const fold = isLong(events) ? new Fold(this.#ctx, log.header, log.inheritedEventCount) : undefined
    if (fold) await inSlices(events, (slice) => fold.add(slice))
    return { header: log.header, snapshot: this.#cache(log, events, fold?.checkpoint) }
  }

  /** @param {string} sessionId */
  async #revisionOf(sessionId) {
    return (await this.#ctx.sessionPersistence.stat(sessionId))?.revision
  }

  /**
   * Puts a log's projections into DSH's cache. Given `rows`, DSH need not fold and copy them in one go. The cache's
   * table is not public, so DSH still does that if it lacks the table or does not accept the record.
   * @param {LogHandle} log
   * @param {DshEvent[]} events
   * @param {Checkpoint} [rows]
   */
  async #cache({ header, inheritedEventCount }, events, rows) {
    const cache = this.#ctx.sessionProjectionCache
    const { id, version: formatVersion, createdAt, cwd, isSeeded } = header
    const identity = { formatVersion, createdAt, cwd, isSeeded, inheritedEventCount }
    // The outline has an entry for each turn. The page needs it only once it opens the session, and gets it then.
    const listed = Object.keys(rows ?? {}).filter((key) => key !== 'turnOutline')
    const stored = rows && cache.table?.put(id, { identity, rows }).then(() => cache.cachedSnapshot(header, listed))
    return (await stored?.catch(() => undefined)) ?? cache.coldSnapshot(header, inheritedEventCount, events)
  }
}

/**
 * A closed session, as DSH lists it.
 * @param {LogHeader} header
 * @param {Snapshot} snapshot
 */
function rowOf(header, snapshot) {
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
  // DSH does not send an event that contains `undefined`.
  return Object.fromEntries(Object.entries(row).filter(([, it]) => it !== undefined))
}
