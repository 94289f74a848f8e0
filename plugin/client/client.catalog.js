// Loads the import dialog's data from the engine: the rows, their message counts and warnings, and search results.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.catalog.js',
  factory(use) {
    /** @import { Candidate, Problem, RedactionWarning } from '../wire.js' */
    /** @import { Catalog, Failure, Found, Parts } from './page.js' */
    const { useEffect, useState } = use('react')
    const TYPING_MS = 250
    const SCROLLING_MS = 120
    const REDRAW_MS = 200
    const COUNTS_AT_ONCE = 24

    /**
     * Runs `work` after a pause, and returns a function that cancels it.
     * @param {number} delay
     * @param {(signal: AbortSignal) => Promise<unknown>} work
     * @param {import('./page.js').OnError} onError
     */
    function soon(delay, work, onError) {
      const running = new AbortController()
      const start = () => work(running.signal).catch((error) => running.signal.aborted || onError(error))
      const timer = setTimeout(start, delay)
      return () => {
        clearTimeout(timer)
        running.abort()
      }
    }

    /**
     * A cache key that changes when the conversation is updated or gets a different session.
     * @param {Candidate} row
     */
    const versionOf = (row) => `${row.key} ${row.sessionId} ${row.updatedAt}`

    /** @type {Parts['useCatalog']} */
    function useCatalog(parts, batchCount) {
      const [catalog, setCatalog] = useState(/** @type {Catalog | undefined} */ (undefined))
      const [error, setError] = useState(/** @type {Failure | undefined} */ (undefined))
      const [round, setRound] = useState(0)
      useEffect(() => {
        /** @param {AbortSignal} signal */
        async function load(signal) {
          const lines = parts.stream('/session-import/scan', { withDsh: true, withHidden: true }, signal)
          const [offer, first] = await Promise.all([parts.call('/session-import/sources', null, signal), lines.next()])
          const known = { agents: offer.agents, sources: [...offer.sources, offer.dsh] }
          /** @type {Candidate[]} */
          const candidates = []
          let drawnAt = 0
          for (let next = first; !next.done && !signal.aborted; next = await lines.next()) {
            const line = next.value
            if (line.type === 'complete') setCatalog({ ...known, candidates, problems: line.problems, isWhole: true })
            if (line.type !== 'page') continue
            for (const row of line.candidates) candidates.push(row)
            if (Date.now() - drawnAt < REDRAW_MS) continue
            drawnAt = Date.now()
            const partial = { ...known, candidates: [...candidates], problems: [], isWhole: false }
            // A later scan replaces the rows all at once, so that the list keeps its scroll position.
            setCatalog((shown) => (shown?.isWhole ? shown : partial))
          }
        }
        setError(undefined)
        return soon(0, load, setError)
      }, [parts, round, batchCount])
      return { catalog, error, rescan: () => setRound((round) => round + 1) }
    }

    /** @type {Parts['useCounts']} */
    function useCounts(parts, inView) {
      const [counts, setCounts] = useState(/** @type {Map<string, number | undefined>} */ (new Map()))
      const unknown = inView.filter((row) => row.messageCount === undefined && !counts.has(row.key))
      const wanted = JSON.stringify(unknown.slice(0, COUNTS_AT_ONCE).map((row) => row.key))
      useEffect(() => {
        /** @type {string[]} */
        const keys = JSON.parse(wanted)
        /** @param {Record<string, number | undefined>} found */
        const keep = (found) =>
          setCounts((known) => keys.reduce((map, key) => map.set(key, found[key]), new Map(known)))
        /** @param {AbortSignal} signal */
        const count = async (signal) => keep((await parts.call('/session-import/counts', { keys }, signal)).counts)
        // Errors are ignored, because a row is usable without its count.
        return keys.length ? soon(SCROLLING_MS, count, () => keep({})) : undefined
      }, [parts, wanted])
      return counts
    }

    /** @type {Parts['useWarnings']} */
    function useWarnings(parts, inView) {
      const [warnings, setWarnings] = useState(/** @type {Map<string, RedactionWarning | undefined>} */ (new Map()))
      const unknown = inView.filter((row) => !warnings.has(versionOf(row))).slice(0, COUNTS_AT_ONCE)
      const wanted = JSON.stringify(unknown.map((row) => [row.key, versionOf(row)]))
      useEffect(() => {
        /** @type {[key: string, version: string][]} */
        const rows = JSON.parse(wanted)
        const keys = rows.map(([key]) => key)
        /** @param {Record<string, RedactionWarning | undefined>} found */
        const keep = (found) =>
          setWarnings((known) => rows.reduce((map, [key, version]) => map.set(version, found[key]), new Map(known)))
        /** @param {AbortSignal} signal */
        const ask = async (signal) => keep((await parts.call('/session-import/redaction', { keys }, signal)).warnings)
        return keys.length ? soon(SCROLLING_MS, ask, () => keep({})) : undefined
      }, [parts, wanted])
      return (row) => warnings.get(versionOf(row))
    }

    /** @type {Parts['useSearch']} */
    function useSearch(parts, text) {
      const [found, setFound] = useState(/** @type {(Found & { text: string }) | undefined} */ (undefined))
      const [round, setRound] = useState(0)
      useEffect(() => {
        const hits = new Map()
        /** @type {Problem[]} */
        let problems = []
        /** @type {(isDone: boolean, error?: Failure) => void} */
        const show = (isDone, error) => setFound({ text, hits: new Map(hits), problems, isDone, error })
        /** @param {AbortSignal} signal */
        async function search(signal) {
          let frame = 0
          try {
            for await (const line of parts.stream('/session-import/search', { text, withHidden: true }, signal)) {
              if (line.type === 'hit') hits.set(line.session.key, line.session.matches)
              if (line.type === 'complete') problems = line.problems
              cancelAnimationFrame(frame)
              frame = requestAnimationFrame(() => show(false))
            }
          } finally {
            cancelAnimationFrame(frame)
          }
          show(true)
        }
        setFound(undefined)
        return text ? soon(TYPING_MS, search, (error) => show(true, error)) : undefined
      }, [parts, text, round])
      const retry = () => setRound((round) => round + 1)
      return { ...(found?.text === text ? found : { problems: [], isDone: !text }), retry }
    }

    return { useCatalog, useCounts, useWarnings, useSearch }
  },
})
