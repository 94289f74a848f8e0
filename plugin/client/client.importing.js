// Runs imports for the dialog, and keeps each row's outcome.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.importing.js',
  factory(use) {
    /** @import { ImportBody, Outcome } from '../wire.js' */
    const { useEffect, useRef, useState } = use('react')
    /** So that a request stays well under the route's 64 KiB. */
    const KEYS_AT_ONCE = 500

    /** @type {import('./page.js').Parts['useImporting']} */
    function useImporting({ parts, ctx }, onError, onDone) {
      const [outcomes, setOutcomes] = useState(/** @type {Map<string, Outcome>} */ (new Map()))
      const [progress, setProgress] = useState(/** @type {{ done: number, total: number } | undefined} */ (undefined))
      const running = useRef(new AbortController())
      useEffect(() => () => running.current.abort(), [])
      /** @param {Outcome} outcome */
      const record = (outcome) => setOutcomes((known) => new Map(known).set(outcome.key, outcome))

      /** @param {ImportBody[]} requests */
      async function run(requests) {
        running.current = new AbortController()
        const { signal } = running.current
        const total = requests.reduce((sum, request) => sum + request.selections.length, 0)
        let before = 0
        onError(undefined)
        setProgress({ done: 0, total })
        try {
          for (const request of requests)
            for (let at = 0; at < request.selections.length; at += KEYS_AT_ONCE) {
              const selections = request.selections.slice(at, at + KEYS_AT_ONCE)
              for await (const line of parts.stream('/session-import/import', { ...request, selections }, signal)) {
                if (line.type === 'complete')
                  for (const failed of line.result.errors) record({ status: 'failed', ...failed })
                if (line.type !== 'progress') continue
                setProgress({ done: before + line.completed + line.fraction, total })
                if (line.outcome) record(line.outcome)
              }
              before += selections.length
            }
        } catch (error) {
          if (!signal.aborted) onError(/** @type {Error} */ (error))
        }
        setProgress(undefined)
        onDone()
        await ctx.sessions.refresh()
      }

      return { outcomes, progress, run, cancel: () => running.current.abort() }
    }

    return { useImporting }
  },
})
