// The conversations, grouped by agent. Only the rows in view are drawn.
window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.list.js',
  factory(use) {
    /** @import { Candidate, Outcome } from '../wire.js' */
    /** @import { ListProps, Translate } from './page.js' */
    const { createElement: h, useMemo, useRef } = use('react')
    const { useVirtualizer } = use('@tanstack/react-virtual')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    /** @type {(row: Candidate, outcome: Outcome | undefined) => string | undefined} */
    const sessionOf = (row, outcome) =>
      (outcome && outcome.status !== 'failed' && outcome.sessionId) ||
      (row.status === 'imported' ? row.sessionId : undefined)

    /** @type {(row: Candidate, outcome: Outcome | undefined) => boolean} */
    const isEligible = (row, outcome) => !sessionOf(row, outcome) && row.workspace.kind !== 'missing'

    /**
     * @param {Candidate} row
     * @param {Outcome | undefined} outcome
     * @returns {[label: string, tone: string] | undefined}
     */
    function statusOf(row, outcome) {
      if (outcome?.status === 'imported') return ['status.imported', 'success']
      if (outcome?.status === 'failed') return ['status.failed', 'danger']
      if (sessionOf(row, outcome)) return ['status.alreadyImported', 'neutral']
      if (row.status === 'recoverable') return ['status.recoverable', 'warning']
      if (row.workspace.kind === 'missing') return ['status.folderGone', 'warning']
    }

    /** @param {Omit<ListProps, 'groups'> & { row: Candidate }} props */
    function Row({ t, row, selected, outcomes, busy, actions }) {
      const outcome = outcomes.get(row.key)
      const [status, sessionId] = [statusOf(row, outcome), sessionOf(row, outcome)]
      const eligible = isEligible(row, outcome)
      const age = ui.relativeTime(row.updatedAt, Date.now())
      const { workspace } = row
      const facts = [
        t(`age.${age.unit}`, { n: age.n }),
        row.model,
        workspace.kind !== 'missing' && t(`workspace.${workspace.kind}`, { title: workspace.title }),
      ]
      return h(
        'div',
        { className: 'gw-row' },
        h(
          'div',
          { className: 'gw-row-main' },
          h(ui.Checkbox, {
            className: 'gw-title',
            label: row.title || t('untitled'),
            checked: eligible && selected.has(row.key),
            disabled: busy || !eligible,
            onChange: (on) => actions.toggle(row.key, on),
          }),
          h('div', { className: 'gw-facts' }, facts.filter(Boolean).join(' · ')),
          h('div', { className: 'gw-facts', title: row.cwd ?? '' }, row.cwd ?? t('noFolder')),
          outcome?.status === 'failed' && h('div', { className: 'gw-facts gw-error', role: 'alert' }, outcome.message),
        ),
        status && h(ui.Tag, { tone: status[1] }, t(status[0])),
        sessionId && h(ui.Button, { size: 'sm', disabled: busy, onClick: () => actions.open(sessionId) }, t('open')),
      )
    }

    /** @param {ListProps} props */
    function List({ groups, ...shared }) {
      const scroller = useRef(/** @type {HTMLDivElement | null} */ (null))
      const items = useMemo(() => groups.flatMap((group) => [group, ...group.rows]), [groups])
      const view = useVirtualizer({
        count: items.length,
        getScrollElement: () => scroller.current,
        estimateSize: (index) => ('rows' in items[index] ? 32 : 76),
        getItemKey: (index) => ('rows' in items[index] ? items[index].id : items[index].key),
        overscan: 8,
      })
      const drawn = view.getVirtualItems().map(({ index, key, start }) => {
        const item = items[index]
        const style = { transform: `translateY(${start}px)` }
        return h(
          'div',
          { key, style, className: 'gw-item', ref: view.measureElement, 'data-index': index, role: 'listitem' },
          'rows' in item
            ? h('h3', { className: 'gw-group' }, `${item.title} · ${item.rows.length}`)
            : h(Row, { ...shared, row: item }),
        )
      })
      return h(
        'div',
        { className: 'gw-list', ref: scroller },
        h('div', { role: 'list', style: { position: 'relative', height: view.getTotalSize() } }, drawn),
      )
    }

    return { List, isEligible }
  },
})
