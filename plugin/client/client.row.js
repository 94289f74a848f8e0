// One conversation in the list.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.row.js',
  factory(use) {
    /** @import { Candidate, Outcome } from '../wire.js' */
    /** @import { RowProps } from './page.js' */
    const { createElement: h, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')
    const COPIED_MS = 1500
    /** @type {Record<string, string | undefined>} */
    const TONES = {
      imported: 'success',
      updated: 'success',
      failed: 'danger',
      'already-imported': 'neutral',
      'in-dsh': 'neutral',
      ready: 'quiet',
      'new-turns': 'info',
    }

    /**
     * @param {Candidate} row
     * @param {Outcome | undefined} outcome
     */
    function statusOf(row, outcome) {
      if (outcome?.status === 'skipped' && outcome.reason !== 'cancelled') return outcome.reason
      if (outcome?.status === 'updated' && outcome.pending) return 'pending'
      if (outcome && outcome.status !== 'skipped') return outcome.status
      if (row.status === 'imported' && (row.beganInDsh || row.source === 'dsh')) return 'in-dsh'
      if (row.status === 'ready' && row.workspace.kind === 'missing') return 'folder-gone'
      return row.status === 'imported' ? 'already-imported' : row.status
    }

    /** @param {{ t: RowProps['t'], label: string, text(): Promise<string> | string, onError: RowProps['actions']['fail'], children?: React.ReactNode }} props */
    function CopyButton({ t, label, text, onError, children }) {
      const [isCopied, setCopied] = useState(false)
      async function copy() {
        const value = await text()
        // Without a clipboard the person can still select it.
        if (!(await ui.writeClipboard(value))) return onError({ message: value })
        setCopied(true)
        setTimeout(() => setCopied(false), COPIED_MS)
      }
      const onClick = () => copy().catch(onError)
      return h(
        'button',
        { type: 'button', className: 'gw-link', 'aria-label': label, title: label, onClick },
        isCopied ? t('copied') : children,
      )
    }

    /** @param {RowProps} props */
    function Row({
      t,
      parts,
      row,
      agentTitle,
      count,
      warning,
      matches,
      outcome,
      folder,
      isEligible,
      isSelected,
      isBusy,
      actions,
    }) {
      const { key, workspace } = row
      const status = statusOf(row, outcome)
      const sessionId =
        (outcome?.status !== 'failed' && outcome?.sessionId) || (row.status !== 'recoverable' && row.sessionId)
      const age = ui.relativeTime(row.updatedAt, Date.now())
      const facts = [
        t(`age.${age.unit}`, { n: age.n }),
        count !== undefined && t(count === 1 ? 'message' : 'messages', { n: count }),
        row.model,
        workspace.kind !== 'missing' && t(`workspace.${workspace.kind}`, { title: workspace.title }),
      ]
      const needsCopy = status === 'both-continued' || status === 'source-rewound'
      const { redactedWords = [], shreddedBy = [] } = warning ?? {}
      /** @type {(text: string, names: string[]) => React.ReactNode} */
      const warn = (text, names) =>
        names.length > 0 && h('div', { className: 'gw-facts gw-advice' }, t(text, { names: names.join(', ') }))
      /** @type {(label: string, onClick: () => void, disabled?: boolean) => React.ReactElement} */
      const button = (label, onClick, disabled) => h(ui.Button, { size: 'sm', onClick, disabled }, label)
      const terminal = async () => (await parts.call('/session-import/terminal', { key })).command
      const copying = { t, onError: actions.fail }

      const main = h(
        'div',
        { className: 'gw-row-main' },
        h(
          'div',
          { className: 'gw-line' },
          h(ui.Checkbox, {
            className: 'gw-title',
            label: row.title.slice(0, 300) || t('untitled'),
            checked: isSelected,
            disabled: isBusy || !isEligible,
            onChange: (on) => actions.select([key], on),
          }),
          h(ui.Tag, { tone: 'outline' }, agentTitle),
        ),
        h('div', { className: 'gw-facts' }, h('span', null, facts.filter(Boolean).join(' · '))),
        h(
          'div',
          { className: 'gw-facts' },
          h('span', { title: row.cwd ?? '' }, row.cwd ?? t('noFolder')),
          h('code', null, row.id),
          h(
            CopyButton,
            { ...copying, label: t('copyId'), text: () => row.id },
            h(ui.IconCopyOutlineRegular, { size: 12 }),
          ),
        ),
        matches?.map(({ parts: [before, found, after] }, at) =>
          h(
            'div',
            { key: at, className: 'gw-facts gw-snippet' },
            h('span', null, before, h('mark', null, found), after),
          ),
        ),
        workspace.kind === 'missing' &&
          !sessionId &&
          h(ui.Input, {
            className: 'gw-folder',
            list: 'gw-folders',
            value: folder ?? '',
            disabled: isBusy,
            placeholder: t('chooseFolder'),
            'aria-label': t('chooseFolder'),
            onChange: (event) => actions.chooseFolder(key, event.target.value),
          }),
        outcome?.status === 'failed' &&
          h('div', { className: 'gw-facts gw-error', role: 'alert' }, parts.explain(t, outcome)),
        (needsCopy || status === 'pending') && h('div', { className: 'gw-facts gw-advice' }, t(`advice.${status}`)),
        warn(sessionId ? 'advice.wordsRedacted' : 'advice.words', redactedWords),
        warn('advice.shredded', shreddedBy),
      )
      return h(
        'div',
        { className: 'gw-row' },
        main,
        h(
          'div',
          { className: 'gw-row-side' },
          h(ui.Tag, { tone: TONES[status] ?? 'warning' }, t(`status.${status}`)),
          h(
            'div',
            { className: 'gw-line' },
            sessionId &&
              row.with !== 'dsh' &&
              h(CopyButton, { ...copying, label: t('terminal.label'), text: terminal }, t('terminal')),
            (needsCopy || shreddedBy.length > 0) && button(t('importCopy'), () => actions.importCopy(row), isBusy),
            button(t('preview'), () => actions.preview(row)),
            sessionId && button(t('open'), () => actions.open(sessionId), isBusy),
          ),
        ),
      )
    }

    return { Row }
  },
})
