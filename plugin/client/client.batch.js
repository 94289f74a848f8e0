// The foot of the import dialog: starting a batch, its progress, and its result.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.batch.js',
  factory(use) {
    /** @import { Outcome, UndoReport } from '../wire.js' */
    const { createElement: h, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')
    const KINDS = /** @type {const} */ ([
      'imported',
      'moved',
      'updated',
      'pending',
      'unchanged',
      'diverged',
      'failed',
      'left',
    ])

    /** @param {Outcome | undefined} outcome */
    function kindOf(outcome) {
      if (!outcome) return 'left'
      if (outcome.status === 'skipped') return outcome.reason === 'already-imported' ? 'unchanged' : 'diverged'
      if (outcome.status === 'imported' && outcome.movedFrom) return 'moved'
      return outcome.status === 'updated' && outcome.pending ? 'pending' : outcome.status
    }

    /**
     * @param {import('./page.js').Translate} t
     * @param {UndoReport} report
     */
    function describeUndo(t, { archived, kept }) {
      const titles = kept.map(({ title }) => title).join(t('result.separator'))
      return t(kept.length ? 'result.undoneBut' : 'result.undone', { n: archived.length, titles })
    }

    /** @param {import('./page.js').BatchResultProps} props */
    function BatchResult({ t, parts, ctx, batch, onShowFailed, onChanged }) {
      const [undone, setUndone] = useState(/** @type {UndoReport | undefined} */ (undefined))
      const [isUndoing, setUndoing] = useState(false)
      const [error, setError] = useState(batch.error)
      async function undo() {
        setUndoing(true)
        try {
          setUndone(await parts.call('/session-import/undo', { batch: batch.id }))
          setError(undefined)
          onChanged()
          await ctx.sessions.refresh()
        } catch (failure) {
          setError(/** @type {Error} */ (failure))
          setUndoing(false)
        }
      }

      const kinds = Object.groupBy(batch.rows, (row) => kindOf(batch.outcomes.get(row.key)))
      const counts = KINDS.filter((kind) => kinds[kind]).map((kind) => t(`result.${kind}`, { n: kinds[kind]?.length }))
      const summary = counts.join(t('result.separator'))
      return h(
        'div',
        { className: 'gw-bar gw-result', tabIndex: -1 },
        h(
          'span',
          { role: 'status', className: !undone && (kinds.failed || batch.error) ? 'gw-error' : undefined },
          undone
            ? describeUndo(t, undone)
            : batch.isCancelled && kinds.left
              ? t('result.cancelled', { summary })
              : summary,
        ),
        kinds.failed &&
          !undone &&
          h(parts.Action, { size: 'sm', variant: 'outline', onPress: onShowFailed }, t('showFailed')),
        batch.id && h(parts.Action, { size: 'sm', variant: 'outline', isOff: isUndoing, onPress: undo }, t('undo')),
        error && h('span', { className: 'gw-error', role: 'alert' }, h(parts.Failure, { t, parts, error })),
      )
    }

    /** @param {import('./page.js').BatchBarProps} props */
    function BatchBar({ t, parts, catalog, selection, progress, label, isOff, onImport }) {
      const options = [
        ...['auto', 'own'].map((value) => ({ value, label: t(`agent.${value}`) })),
        { value: 'dsh', label: 'DSH' },
        ...(catalog?.agents ?? []).map(({ id, title }) => ({ value: id, label: title })),
      ]
      const choice = h(ui.SegmentedControl, {
        id: 'gangway-agent',
        label: t('agent'),
        value: selection.agent,
        options,
        onChange: selection.setAgent,
        disabled: !catalog,
      })
      return h(
        'div',
        { className: 'gw-bar gw-batch' },
        progress
          ? h(
              'div',
              { className: 'gw-line gw-lead' },
              h('progress', { value: progress.done, max: progress.total, 'aria-label': t('importing') }),
              h(
                'span',
                { className: 'gw-label' },
                t(`phase.${progress.phase}`, { n: Math.floor(progress.done), total: progress.total }),
              ),
            )
          : h(
              'div',
              { className: 'gw-line gw-lead' },
              h('span', { className: 'gw-label' }, t('agent')),
              h('div', { className: 'gw-agents' }, choice),
            ),
        // Cancel appears beside Import, not in its place, so that a repeated click or key press cannot cancel.
        progress &&
          h(
            parts.Action,
            { variant: 'outline', isOff: progress.phase === 'stopping', onPress: parts.cancelBatch },
            t('cancel'),
          ),
        h(parts.Action, { variant: 'primary', isOff: isOff || Boolean(progress), onPress: onImport }, label),
      )
    }

    return { BatchBar, BatchResult }
  },
})
