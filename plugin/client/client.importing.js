// Runs the dialog's import batches. Their state belongs to the page, so closing the dialog does not stop them.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.importing.js',
  factory(use) {
    /** @import { ImportBody, Outcome, Report } from '../wire.js' */
    /** @import { Batch, BatchProgress, Importing, Parts } from './page.js' */
    const { useEffect, useSyncExternalStore } = use('react')
    const { createSnapshotStore } = use('@deepseek-ai/dsh-client-store')
    /** Keeps a request well under the route's 64 KiB body limit. */
    const KEYS_AT_ONCE = 500
    const REDRAW_MS = 60

    /** @returns {Importing} */
    const idle = () => ({ outcomes: new Map(), batches: [], progress: undefined })
    const store = createSnapshotStore(idle())
    /** @param {Partial<Importing>} change */
    const update = (change) => store.set({ ...store.getSnapshot(), ...change })
    let cancelRunning = () => {}

    /** @param {ImportBody} request */
    const inPieces = (request) =>
      Array.from({ length: Math.ceil(request.selections.length / KEYS_AT_ONCE) }, (_, at) => ({
        ...request,
        selections: request.selections.slice(at * KEYS_AT_ONCE, (at + 1) * KEYS_AT_ONCE),
      }))

    /**
     * @param {Report} report
     * @returns {Outcome[]}
     */
    const outcomesOf = ({ imported, updated, skipped, errors }) => [
      ...imported.map((it) => ({ ...it, status: /** @type {const} */ ('imported') })),
      ...updated.map((it) => ({ ...it, status: /** @type {const} */ ('updated') })),
      ...skipped.map((it) => ({ ...it, status: /** @type {const} */ ('skipped') })),
      ...errors.map((it) => ({ ...it, status: /** @type {const} */ ('failed') })),
    ]

    /** @type {Parts['runBatch']} */
    async function runBatch({ parts, ctx }, rows, requests) {
      if (store.getSnapshot().progress) return
      /** @type {Batch} */
      const batch = { rows, outcomes: new Map(), isCancelled: false }
      const [connection, ticket] = [new AbortController(), crypto.getRandomValues(new Uint32Array(4)).join('-')]
      const earlier = new Map(store.getSnapshot().outcomes)
      for (const { key } of rows) earlier.delete(key)
      let phase = /** @type {BatchProgress['phase']} */ ('waiting')
      let [fraction, timer] = [0, 0]
      function draw() {
        clearTimeout(timer)
        timer = 0
        const done = batch.outcomes.size + fraction
        const progress = { done, total: rows.length, phase: batch.isCancelled ? 'stopping' : phase }
        update({ outcomes: new Map([...earlier, ...batch.outcomes]), progress })
      }
      /** @param {Outcome} outcome */
      function record(outcome) {
        if (outcome.status !== 'skipped' || outcome.reason !== 'cancelled') batch.outcomes.set(outcome.key, outcome)
      }
      cancelRunning = () => {
        batch.isCancelled = true
        draw()
        // Closing the connection loses the report, so do that only if the import has not started.
        if (phase === 'waiting') connection.abort()
        else parts.call('/session-import/cancel', { ticket }).catch(() => connection.abort())
      }

      draw()
      try {
        for (const request of requests.flatMap(inPieces)) {
          if (batch.isCancelled) break
          phase = 'waiting'
          const body = { ...request, ticket, batch: batch.id }
          for await (const line of parts.stream('/session-import/import', body, connection.signal)) {
            if (line.type === 'complete') {
              batch.id ??= line.result.batch ?? undefined
              // The report overrides earlier outcomes: adding a written session to its Workspace can still fail.
              for (const outcome of outcomesOf(line.result)) record(outcome)
            } else if (line.type === 'progress') {
              fraction = line.fraction
              phase = line.completed === line.total ? 'filing' : 'importing'
              if (line.outcome) record(line.outcome)
            }
            timer ||= window.setTimeout(draw, REDRAW_MS)
          }
        }
      } catch (error) {
        if (!connection.signal.aborted) batch.error = /** @type {Error} */ (error)
      }
      draw()
      parts.deselect([...batch.outcomes.values()].filter((it) => it.status !== 'failed').map((it) => it.key))
      update({ progress: undefined, batches: [...store.getSnapshot().batches, batch] })
      await ctx.sessions.refresh()
    }

    /** @type {Parts['useImporting']} */
    function useImporting() {
      // Closing the dialog clears the results, unless a batch is running: its result is kept for the next opening.
      useEffect(() => () => void (store.getSnapshot().progress || store.set(idle())), [])
      return useSyncExternalStore(store.subscribe, store.getSnapshot)
    }

    return {
      runBatch,
      useImporting,
      cancelBatch: () => cancelRunning(),
      forgetOutcomes: () => update({ outcomes: new Map() }),
    }
  },
})
