// The import dialog.
window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.dialog.js',
  factory(use) {
    /** @import { Agent, Outcome, ScanReply, SourcesReply } from '../wire.js' */
    /** @import { DialogProps } from './page.js' */
    const { createElement: h, useEffect, useMemo, useRef, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    /** @param {DialogProps} props */
    function Dialog({ t, parts, ctx, onClose }) {
      const [found, setFound] = useState(/** @type {(ScanReply & SourcesReply) | undefined} */ (undefined))
      const [error, setError] = useState('')
      const [selected, setSelected] = useState(/** @type {Set<string>} */ (new Set()))
      const [outcomes, setOutcomes] = useState(/** @type {Map<string, Outcome>} */ (new Map()))
      const [agent, setAgent] = useState(/** @type {Agent | 'auto'} */ ('auto'))
      const [progress, setProgress] = useState(/** @type {number | undefined} */ (undefined))
      const running = useRef(new AbortController())
      const busy = progress !== undefined

      useEffect(() => {
        Promise.all([parts.call('/session-import/sources', null), parts.call('/session-import/scan', {})]).then(
          ([sources, scan]) => setFound({ ...sources, ...scan }),
          (error) => setError(error.message),
        )
        return () => running.current.abort()
      }, [parts])

      const groups = useMemo(
        () =>
          (found?.sources ?? [])
            .map((source) => ({ ...source, rows: found?.candidates.filter((row) => row.source === source.id) ?? [] }))
            .filter((group) => group.rows.length),
        [found],
      )
      const chosen = groups
        .flatMap((group) => group.rows)
        .filter((row) => selected.has(row.key) && parts.isEligible(row, outcomes.get(row.key)))

      async function run() {
        running.current = new AbortController()
        const { signal } = running.current
        /** @param {Outcome} outcome */
        const record = (outcome) => setOutcomes((known) => new Map(known).set(outcome.key, outcome))
        const body = { selections: chosen.map((row) => row.key), with: agent === 'auto' ? undefined : agent }
        setError('')
        setProgress(0)
        try {
          for await (const line of parts.stream('/session-import/import', body, signal)) {
            if (line.type === 'error') throw new Error(line.message)
            if (line.type === 'complete')
              for (const failed of line.result.errors) record({ status: 'failed', ...failed })
            else setProgress((line.completed + line.fraction) / line.total)
            if (line.type === 'progress' && line.outcome) record(line.outcome)
          }
        } catch (error) {
          if (!signal.aborted) setError(error instanceof Error ? error.message : String(error))
        }
        setProgress(undefined)
        await ctx.sessions.refresh()
      }

      /** @type {import('./page.js').RowActions} */
      const actions = {
        toggle: (key, on) => setSelected((keys) => new Set(on ? [...keys, key] : [...keys].filter((it) => it !== key))),
        async open(sessionId) {
          await ctx.sessions.refresh()
          ctx.uiWorkspace.openSession(sessionId)
          onClose()
        },
      }

      const footer = h(
        'div',
        { className: 'gw-bar' },
        h('span', { className: 'gw-label' }, t('continueWith')),
        h(ui.SegmentedControl, {
          id: 'gangway-agent',
          label: t('continueWith'),
          value: agent,
          options: ['auto', 'dsh'].map((value) => ({ value, label: t(`agent.${value}`) })),
          onChange: setAgent,
          disabled: busy,
        }),
        h('span', { className: 'gw-fill' }, busy && h('progress', { value: progress, 'aria-label': t('importing') })),
        busy
          ? h(ui.Button, { variant: 'outline', onClick: () => running.current.abort() }, t('cancel'))
          : h(
              ui.Button,
              { variant: 'primary', disabled: !chosen.length, onClick: run },
              t('import', { n: chosen.length }),
            ),
      )
      const roots = found?.sources.flatMap((source) => source.roots) ?? []
      const body = groups.length
        ? h(parts.List, { t, groups, selected, outcomes, busy, actions })
        : h(
            'div',
            { className: 'gw-list gw-empty' },
            found ? [t('empty'), ...roots].join('\n') : !error && t('scanning'),
          )
      const problems = [error, ...(found?.problems.map((problem) => problem.message) ?? [])].filter(Boolean)
      return h(
        ui.Modal,
        {
          open: true,
          onClose,
          footer,
          title: t('title'),
          description: t('description'),
          closeLabel: t('close'),
          className: 'gw-dialog',
        },
        problems.length > 0 && h('div', { className: 'gw-problems gw-error', role: 'alert' }, problems.join('\n')),
        body,
      )
    }

    return { Dialog }
  },
})
