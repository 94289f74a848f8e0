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
      moved: 'success',
      'to-move': 'info',
      failed: 'danger',
      'already-imported': 'neutral',
      'in-dsh': 'neutral',
      archived: 'neutral',
      ready: 'quiet',
      'new-turns': 'info',
    }

    /**
     * @param {Candidate} row
     * @param {Outcome | undefined} outcome
     * @param {string | undefined} folder
     */
    function statusOf(row, outcome, folder) {
      if (outcome?.status === 'skipped') return outcome.reason
      if (outcome?.status === 'updated' && outcome.pending) return 'pending'
      if (outcome?.status === 'imported' && outcome.movedFrom) return 'moved'
      if (outcome) return outcome.status
      if (row.isArchived) return 'archived'
      if (row.workspace.kind === 'missing' && !folder) return 'folder-gone'
      if (folder && row.sessionId && row.status !== 'recoverable') return 'to-move'
      if (row.status === 'imported' && (row.beganInDsh || row.source === 'dsh')) return 'in-dsh'
      return row.status === 'imported' ? 'already-imported' : row.status
    }

    /** @param {{ t: RowProps['t'], label: string, text(): Promise<string> | string, onError: RowProps['actions']['fail'], children?: React.ReactNode }} props */
    function CopyButton({ t, label, text, onError, children }) {
      const [isCopied, setCopied] = useState(false)
      async function copy() {
        const value = await text()
        // If the clipboard is unavailable, show the text so that the user can select it.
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
    function Row({ t, parts, row, titleOf, count, warning, matches, outcome, selection, isBusy, actions }) {
      const { workspace, sessionCwd: cwd = row.cwd } = row
      const folder = selection.folderOf(row)
      const status = statusOf(row, outcome, folder)
      const isArchived = row.isArchived && outcome?.status !== 'imported'
      const holder = (outcome?.status === 'imported' && outcome.with) || row.with
      const wanted = selection.agent === 'own' ? row.source : selection.agent
      const offersOther =
        row.sessionId &&
        row.status !== 'recoverable' &&
        !row.beganInDsh &&
        row.source !== 'dsh' &&
        workspace.kind !== 'missing' &&
        wanted !== 'auto' &&
        wanted !== holder
      const sessionId =
        (outcome?.status !== 'failed' && outcome?.sessionId) || (row.status !== 'recoverable' && row.sessionId)
      const age = ui.relativeTime(row.updatedAt, Date.now())
      const facts = [
        t(`age.${age.unit}`, { n: age.n }),
        holder && t('heldBy', { agent: titleOf(holder) }),
        count !== undefined && t(count === 1 ? 'message' : 'messages', { n: count }),
        row.model,
        workspace.kind !== 'missing' && t(`workspace.${workspace.kind}`, { title: workspace.title }),
        row.hidden && t(`hidden.${row.hidden}`),
      ]
      const needsCopy = status === 'both-continued' || status === 'source-rewound'
      const { redactedWords = [], shreddedBy = [] } = warning ?? {}
      /** @type {(text: string, names: string[]) => React.ReactNode} */
      const warn = (text, names) =>
        names.length > 0 && h('div', { className: 'gw-facts gw-advice' }, t(text, { names: names.join(', ') }))
      /** @type {(label: string, onPress: () => void, isOff?: boolean) => React.ReactElement} */
      const button = (label, onPress, isOff) => h(parts.Action, { size: 'sm', onPress, isOff }, label)
      const terminal = async () => (await parts.call('/session-import/terminal', { key: row.key })).command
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
            checked: selection.isSelected(row),
            disabled: isBusy || !selection.isEligible(row),
            onChange: (on) => actions.select([row], on),
          }),
          h(ui.Tag, { tone: 'outline' }, titleOf(row.source)),
        ),
        h('div', { className: 'gw-facts' }, h('span', null, facts.filter(Boolean).join(' · '))),
        h(
          'div',
          { className: 'gw-facts' },
          h('span', { title: cwd ?? '' }, cwd ?? t('noFolder')),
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
        parts.needsFolder(row) &&
          outcome?.status !== 'imported' &&
          h(
            'div',
            { className: 'gw-facts gw-advice' },
            folder &&
              h('span', { title: folder }, t(status === 'to-move' ? 'folder.moves' : 'folder.chosen', { cwd: folder })),
            h(
              parts.Action,
              { size: 'sm', variant: 'outline', isOff: isBusy, onPress: () => actions.chooseFolder(row) },
              t(folder ? 'folder.change' : 'folder.choose'),
            ),
          ),
        row.earlierSessionId &&
          h(
            'div',
            { className: 'gw-facts gw-advice' },
            h('span', null, t('earlier')),
            selection.isEligible(row) &&
              h(ui.Checkbox, {
                label: t('earlier.archive'),
                checked: selection.archivesEarlier,
                disabled: isBusy,
                onChange: selection.setArchivesEarlier,
              }),
          ),
        outcome?.status === 'failed' &&
          h('div', { className: 'gw-facts gw-error', role: 'alert' }, h(parts.Failure, { t, parts, error: outcome })),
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
              !isArchived &&
              holder !== 'dsh' &&
              h(CopyButton, { ...copying, label: t('terminal.label'), text: terminal }, t('terminal')),
            (needsCopy || shreddedBy.length > 0) &&
              button(t('importCopy'), () => actions.import([row], 'copy'), isBusy),
            offersOther &&
              button(t('importFor', { agent: titleOf(wanted) }), () => actions.import([row], 'other-agent'), isBusy),
            button(t('preview'), () => actions.preview(row)),
            isArchived
              ? button(t('restore'), () => actions.import([row]), isBusy || !selection.isEligible(row))
              : sessionId && button(t('open'), () => actions.open(sessionId).catch(actions.fail), isBusy),
          ),
        ),
      )
    }

    return { Row }
  },
})
