// Loads the import dialog's data from the engine: the rows, their message counts and warnings, and search results.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.catalog.js',
  factory(use) {
    /** @import { Candidate, Problem } from '../wire.js' */
    /** @import { Catalog, Failure, SearchResult, Parts } from './page.js' */
    const { useCallback, useEffect, useState } = use('react')
    const TYPING_MS = 250
    const SCROLLING_MS = 120
    const REDRAW_MS = 200
    const ROWS_AT_ONCE = 24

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

    /**
     * Asks the engine for one more fact about each of these rows, a few rows at a time, and remembers the answers.
     * @template Fact
     * @param {Candidate[]} rows
     * @param {(keys: string[], signal: AbortSignal) => Promise<Record<string, Fact | undefined>>} ask
     * @returns {(row: Candidate) => Fact | undefined}
     */
    function useFacts(rows, ask) {
      const [facts, setFacts] = useState(/** @type {Map<string, Fact | undefined>} */ (new Map()))
      const unknown = rows.filter((row) => !facts.has(versionOf(row))).slice(0, ROWS_AT_ONCE)
      const wanted = JSON.stringify(unknown.map((row) => [row.key, versionOf(row)]))
      useEffect(() => {
        /** @type {[key: string, version: string][]} */
        const pairs = JSON.parse(wanted)
        const keys = pairs.map(([key]) => key)
        /** @param {Record<string, Fact | undefined>} found */
        const keep = (found) =>
          setFacts((known) => pairs.reduce((map, [key, version]) => map.set(version, found[key]), new Map(known)))
        /** @param {AbortSignal} signal */
        const load = async (signal) => keep(await ask(keys, signal))
        // Errors are ignored, because a row is usable without these facts.
        return keys.length ? soon(SCROLLING_MS, load, () => keep({})) : undefined
      }, [ask, wanted])
      return (row) => facts.get(versionOf(row))
    }

    /** @type {Parts['useCounts']} */
    function useCounts(parts, inView) {
      const ask = useCallback(
        async (/** @type {string[]} */ keys, /** @type {AbortSignal} */ signal) =>
          (await parts.call('/session-import/counts', { keys }, signal)).counts,
        [parts],
      )
      return useFacts(
        inView.filter((row) => row.messageCount === undefined),
        ask,
      )
    }

    /** @type {Parts['useWarnings']} */
    function useWarnings(parts, inView) {
      const ask = useCallback(
        async (/** @type {string[]} */ keys, /** @type {AbortSignal} */ signal) =>
          (await parts.call('/session-import/redaction', { keys }, signal)).warnings,
        [parts],
      )
      return useFacts(inView, ask)
    }

    /** @type {Parts['useSearch']} */
    function useSearch(parts, text) {
      const [found, setFound] = useState(/** @type {(SearchResult & { text: string }) | undefined} */ (undefined))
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
