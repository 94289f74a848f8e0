// The import dialog, put together from its parts.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.dialog.js',
  factory(use) {
    /** @import { Candidate } from '../wire.js' */
    /** @import { ListProps, OnError, RowActions, Shared } from './page.js' */
    const { createElement: h, useEffect, useMemo, useRef, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    /** @param {Shared & { onClose(): void }} props */
    function Dialog({ onClose, ...shared }) {
      const { t, parts, ctx } = shared
      const body = useRef(/** @type {HTMLDivElement | null} */ (null))
      const [actionError, setActionError] = useState(/** @type {Parameters<OnError>[0]} */ (undefined))
      const [previewedKey, setPreviewedKey] = useState('')
      const [folderRow, setFolderRow] = useState(/** @type {Candidate | undefined} */ (undefined))
      const { outcomes, progress, batches } = parts.useImporting()
      const { catalog, error: scanError, rescan } = parts.useCatalog(parts, batches.length)
      const choices = parts.useChoices()

      const failed = useMemo(() => {
        const latest = new Map()
        for (const batch of batches)
          for (const row of batch.rows) {
            if (batch.outcomes.get(row.key)?.status === 'failed') latest.set(row.key, row)
            else latest.delete(row.key)
          }
        return /** @type {Map<string, Candidate>} */ (latest)
      }, [batches])
      // A conversation that failed to import keeps its row, even if its source has vanished.
      const rows = useMemo(() => {
        const vanished = new Map(catalog?.isWhole ? failed : [])
        for (const { key } of catalog?.candidates ?? []) vanished.delete(key)
        return [...vanished.values(), ...(catalog?.candidates ?? [])]
      }, [catalog, failed])
      const view = parts.useView(shared, catalog, rows, choices.picks, failed)
      const selection = parts.useSelection(choices, rows, view, outcomes)
      const previewed = previewedKey ? rows.find((row) => row.key === previewedKey) : undefined
      const isBusy = Boolean(progress)

      useEffect(() => setActionError(undefined), [view.filters, isBusy])
      // If the focused control has been removed, move the focus to the batch's result, or else to the dialog.
      useEffect(() => {
        const dialog = body.current?.closest('[role=dialog]')
        const next = dialog?.querySelector('.gw-result') ?? dialog
        if (document.activeElement === document.body && next instanceof HTMLElement) next.focus()
      })

      /** @type {RowActions['import']} */
      function start(rows, extra) {
        setPreviewedKey('')
        parts.runBatch(shared, rows, selection.requestsFor(rows, extra)).catch(setActionError)
      }

      /** @type {RowActions} */
      const actions = {
        select: selection.select,
        import: start,
        chooseFolder: setFolderRow,
        preview: (row) => setPreviewedKey(row.key),
        fail: setActionError,
        async open(sessionId) {
          await ctx.sessions.refresh()
          ctx.uiWorkspace.openSession(sessionId)
          onClose()
        },
      }

      /** @param {string} id */
      const titleOf = (id) => [...(catalog?.agents ?? []), ...view.groups].find((it) => it.id === id)?.title ?? id
      /** @type {ListProps['drawRow']} */
      const drawRow = (row, count, warning) =>
        h(parts.Row, {
          ...shared,
          ...{ row, count, warning, isBusy, actions, selection, titleOf },
          matches: view.search.hits?.get(row.key),
          outcome: outcomes.get(row.key),
        })

      function emptyListText() {
        const { source, status, age } = view.filters
        if (!catalog?.isWhole) return !scanError && t('scanning')
        if (view.search.error) return undefined
        if (!view.search.isDone) return t('searching')
        if (view.text) return t(Object.values(view.beyond).some(Boolean) ? 'noMatchHere' : 'noMatch')
        if (status !== 'any' || age !== 'any') return t('noneFits')
        const roots = view.groups.filter((group) => !source || group.id === source).flatMap((group) => group.roots)
        return view.scope === 'here' ? t('noneHere') : [t('empty'), ...roots].join('\n')
      }

      function notices() {
        const unreadable = new Set([...(catalog?.problems ?? []), ...view.search.problems].map((it) => it.message))
        const errors = [actionError, scanError, view.search.error].filter((error) => error !== undefined)
        errors.push(...[...unreadable].map((message) => ({ code: 'SOURCE_UNREADABLE', message })))
        const retry = scanError ? rescan : view.search.error && view.search.retry
        return (
          errors.length > 0 &&
          h(
            'div',
            { className: 'gw-line' },
            h(
              'div',
              { className: 'gw-notices gw-error', role: 'alert' },
              errors.map((error, key) => h(parts.Failure, { key, t, parts, error })),
            ),
            retry && h(parts.Action, { size: 'sm', variant: 'outline', onPress: retry }, t('retry')),
          )
        )
      }

      /** @param {Candidate} row */
      function folderChoice(row) {
        /** @param {Candidate} other */
        const isAlike = (other) => parts.needsFolder(other) && parts.originOf(other) === parts.originOf(row)
        return h(parts.FolderChoice, {
          ...shared,
          row,
          count: rows.filter(
            (other) => isAlike(other) && (view.filters.withHidden || !other.isUnlisted || other === row),
          ).length,
          chosen: selection.folderOf(row),
          onClose: () => setFolderRow(undefined),
          onChoose(cwd) {
            // The first choice of folder selects its rows. Changing the folder later leaves the selection alone.
            if (!selection.folderOf(row)) selection.select(view.rows.filter(isAlike), true)
            selection.setFolder(row, cwd)
            setFolderRow(undefined)
          },
        })
      }

      const batch = isBusy ? undefined : batches.at(-1)
      const toImport = previewed ? [previewed].filter(selection.isEligible) : selection.selected
      const footer = h(
        'div',
        { className: 'gw-foot' },
        batch &&
          h(parts.BatchResult, {
            ...shared,
            batch,
            key: batches.length,
            onShowFailed() {
              setPreviewedKey('')
              view.showOnly('failed')
            },
            onChanged() {
              parts.forgetOutcomes()
              rescan()
            },
          }),
        h(parts.BatchBar, {
          ...shared,
          ...{ catalog, selection, progress },
          label: previewed ? t(previewed.isArchived ? 'restore' : 'importThis') : t('import', { n: toImport.length }),
          isOff: !toImport.length || !(previewed || catalog?.isWhole),
          onImport() {
            if (!previewed) selection.freeze()
            start(toImport)
          },
        }),
      )
      const close = previewed ? () => setPreviewedKey('') : onClose
      return h(
        ui.Modal,
        {
          open: true,
          onClose: parts.unlessOutside(close),
          footer,
          title: t('title'),
          description: t('description'),
          closeLabel: t('close'),
          className: 'gw-dialog',
          contentClassName: 'gw-content',
        },
        h(
          'div',
          { className: 'gw-body', ref: body },
          h(
            'div',
            { className: previewed ? 'gw-browse gw-covered' : 'gw-browse' },
            h(parts.FilterBar, { ...shared, catalog, view, selection, isBusy }),
            notices(),
            view.shown.length
              ? h(parts.List, { ...shared, groups: view.shown, drawRow })
              : h('div', { className: 'gw-list gw-empty' }, emptyListText()),
          ),
          previewed && h(parts.Preview, { ...shared, row: previewed, text: view.text, onBack: close }),
          folderRow && folderChoice(folderRow),
        ),
      )
    }

    return { Dialog }
  },
})
