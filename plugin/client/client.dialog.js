// The import dialog: what is shown, and what is selected.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.dialog.js',
  factory(use) {
    /** @import { Candidate, ImportBody } from '../wire.js' */
    /** @import { ListProps, OnError, PageContext, RowActions, Shared } from './page.js' */
    const { createElement: h, useMemo, useState, useSyncExternalStore } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    /** @param {PageContext} ctx */
    function useCurrentWorkspace({ sessions, workspaces }) {
      const shown = useSyncExternalStore(
        (onChange) => sessions.list.subscribe(onChange),
        () => Object.values(sessions.list.getSnapshot().byId).find((session) => session.retainedBy.mainView)?.id,
      )
      return useSyncExternalStore(
        (onChange) => workspaces.list.subscribe(onChange),
        () => workspaces.list.getSnapshot().items.find((it) => shown && it.sessionIds.includes(shown))?.workspaceId,
      )
    }

    /** @param {Candidate} row */
    const groupOf = (row) => (row.beganInDsh && row.status === 'imported' ? 'dsh' : row.source)

    /** @param {Shared & { onClose(): void }} props */
    function Dialog({ onClose, ...shared }) {
      const { t, parts, ctx } = shared
      const [error, setError] = useState(/** @type {Parameters<OnError>[0]} */ (undefined))
      const [catalog, rescan] = parts.useCatalog(parts, setError)
      const { outcomes, progress, run, cancel } = parts.useImporting(shared, setError, rescan)
      const workspaceId = useCurrentWorkspace(ctx)
      const [pickedScope, setScope] = useState('')
      const [source, setSource] = useState('')
      const [typed, setTyped] = useState('')
      const [agent, setAgent] = useState('auto')
      // What the person changed of the scope's own selection.
      const [picks, setPicks] = useState(/** @type {Map<string, boolean>} */ (new Map()))
      const [folders, setFolders] = useState(/** @type {Map<string, string>} */ (new Map()))
      const [previewed, setPreviewed] = useState(/** @type {Candidate | undefined} */ (undefined))
      const text = typed.trim()
      const { hits, isDone: isSearched } = parts.useSearch(parts, text, setError)
      const isBusy = Boolean(progress)

      const here = useMemo(
        () =>
          catalog?.candidates.filter(
            (row) => row.workspace.kind === 'existing' && row.workspace.workspaceId === workspaceId,
          ) ?? [],
        [catalog, workspaceId],
      )
      const scope = pickedScope || (here.some((row) => groupOf(row) !== 'dsh') ? 'here' : 'everywhere')
      if (catalog && !pickedScope) setScope(scope)
      const groups = useMemo(() => {
        const lower = text.toLowerCase()
        /** @param {Candidate} row */
        const isFound = (row) =>
          !text || hits?.has(row.key) || [row.title, row.cwd, row.key].some((it) => it?.toLowerCase().includes(lower))
        const rows = (scope === 'here' ? here : (catalog?.candidates ?? [])).filter(isFound)
        return (catalog?.sources ?? []).map((it) => ({ ...it, rows: rows.filter((row) => groupOf(row) === it.id) }))
      }, [catalog, here, scope, text, hits])
      const shown = useMemo(
        () =>
          // DSH's own sessions are in the sidebar, and are here only to be found.
          groups.filter(({ id, rows }) => rows.length && (source ? id === source : text || id !== 'dsh')),
        [groups, source, text],
      )

      /** @param {Candidate} row */
      const isEligible = (row) =>
        (row.status !== 'imported' ||
          (agent !== 'auto' && (agent === 'own' ? row.source : agent) !== row.with && groupOf(row) !== 'dsh')) &&
        (row.workspace.kind !== 'missing' || Boolean(folders.get(row.key)?.trim()))
      /** @param {Candidate} row */
      const isSelected = (row) =>
        isEligible(row) && (picks.get(row.key) ?? (scope === 'here' && row.status !== 'imported'))
      const eligible = shown.flatMap((group) => group.rows).filter(isEligible)
      const selected = eligible.filter(isSelected)

      /**
       * Oldest first, with one request for each folder that was chosen.
       * @param {Candidate[]} rows
       * @param {Partial<ImportBody>} [options]
       */
      function start(rows, options) {
        const byFolder = Map.groupBy(
          rows.toSorted((a, b) => a.updatedAt - b.updatedAt),
          (row) => folders.get(row.key)?.trim(),
        )
        actions.select(
          rows.map((row) => row.key),
          false,
        )
        run(
          [...byFolder].map(([cwd, rows]) => ({
            selections: rows.map((row) => row.key),
            workspace: cwd ? { kind: 'new', cwd } : 'auto',
            with: agent === 'auto' ? undefined : agent,
            ...options,
          })),
        )
      }

      /** @type {RowActions} */
      const actions = {
        select: (keys, on) => setPicks((known) => keys.reduce((map, key) => map.set(key, on), new Map(known))),
        chooseFolder(key, cwd) {
          setFolders((known) => new Map(known).set(key, cwd))
          actions.select([key], true)
        },
        importCopy: (row) => start([row], { copy: true }),
        preview: setPreviewed,
        fail: setError,
        async open(sessionId) {
          await ctx.sessions.refresh()
          ctx.uiWorkspace.openSession(sessionId)
          onClose()
        },
      }

      /** @type {(name: string, value: string, options: { value: string, label: string }[], onChange: (value: any) => void) => React.ReactElement} */
      const choice = (name, value, options, onChange) =>
        h(ui.SegmentedControl, {
          id: `gangway-${name}`,
          label: t(name),
          value,
          options,
          onChange,
          disabled: isBusy || !catalog,
        })
      const scopes = ['here', 'everywhere'].map((value) => ({ value, label: t(`scope.${value}`) }))
      const byRule = ['auto', 'own'].map((value) => ({ value, label: t(`agent.${value}`) }))
      const dsh = { value: 'dsh', label: 'DSH' }
      const agents = (catalog?.agents ?? []).map(({ id, title }) => ({ value: id, label: title }))
      /** @type {(id: string, label: string) => React.ReactElement} */
      const pill = (id, label) =>
        h(
          ui.Pill,
          { key: id, active: source === id, 'aria-pressed': source === id, onClick: () => setSource(id) },
          label,
        )
      /** @type {(label: string, on: boolean, disabled: boolean) => React.ReactElement} */
      const selectAll = (label, on, disabled) =>
        h(
          ui.Button,
          {
            size: 'sm',
            disabled: isBusy || disabled,
            onClick: () =>
              actions.select(
                eligible.map((row) => row.key),
                on,
              ),
          },
          label,
        )
      /** @param {string} scope */
      function changeScope(scope) {
        setScope(scope)
        setPicks(new Map())
      }

      const filters = h(
        'div',
        { className: 'gw-filters' },
        h(
          'div',
          { className: 'gw-bar' },
          workspaceId && choice('scope', scope, scopes, changeScope),
          h(ui.Input, {
            className: 'gw-fill',
            type: 'search',
            icon: h(ui.IconSearchOutlineRegular, { size: 14 }),
            value: typed,
            maxLength: 500,
            placeholder: t('search'),
            'aria-label': t('search'),
            onChange: (event) => setTyped(event.target.value),
          }),
        ),
        h(
          'div',
          { className: 'gw-bar' },
          pill('', t('allAgents')),
          groups.filter((it) => it.available).map((it) => pill(it.id, `${it.title} ${it.rows.length}`)),
          h('span', { className: 'gw-fill gw-label', role: 'status' }, !isSearched && t('searching')),
          selectAll(t('selectAll'), true, selected.length === eligible.length),
          selectAll(t('selectNone'), false, !selected.length),
        ),
      )

      /** @type {ListProps['drawRow']} */
      const drawRow = (row, count, warning) =>
        h(parts.Row, {
          ...shared,
          ...{ row, count, warning, isBusy, actions, isEligible: isEligible(row), isSelected: isSelected(row) },
          agentTitle: groups.find((group) => group.id === row.source)?.title ?? row.source,
          matches: hits?.get(row.key),
          outcome: outcomes.get(row.key),
          folder: folders.get(row.key),
        })
      function emptiness() {
        if (!catalog) return !error && t('scanning')
        if (text) return t(isSearched ? 'noMatch' : 'searching')
        const roots = groups.filter((group) => !source || group.id === source).flatMap((group) => group.roots)
        return scope === 'here' ? t('noneHere') : [t('empty'), ...roots].join('\n')
      }

      const footer = h(
        'div',
        { className: 'gw-bar gw-fill' },
        h('span', { className: 'gw-label' }, t('agent')),
        h('div', { className: 'gw-agents' }, choice('agent', agent, [...byRule, dsh, ...agents], setAgent)),
        h(
          'span',
          { className: 'gw-fill' },
          progress && h('progress', { value: progress.done, max: progress.total, 'aria-label': t('importing') }),
        ),
        progress && h('span', { className: 'gw-label' }, `${Math.floor(progress.done)} / ${progress.total}`),
        isBusy
          ? h(ui.Button, { variant: 'outline', onClick: cancel }, t('cancel'))
          : h(
              ui.Button,
              { variant: 'primary', disabled: !selected.length, onClick: () => start(selected) },
              t('import', { n: selected.length }),
            ),
      )
      const problems = [error ?? [], catalog?.problems ?? []].flat().map((problem) => parts.explain(t, problem))
      const close = previewed ? () => setPreviewed(undefined) : onClose
      return h(
        ui.Modal,
        {
          open: true,
          onClose: close,
          footer,
          title: t('title'),
          description: t('description'),
          closeLabel: t('close'),
          className: 'gw-dialog',
        },
        h(
          'div',
          { className: 'gw-body' },
          h(
            'div',
            { className: previewed ? 'gw-browse gw-covered' : 'gw-browse' },
            filters,
            problems.length > 0 && h('div', { className: 'gw-notices gw-error', role: 'alert' }, problems.join('\n')),
            shown.length
              ? h(parts.List, { ...shared, groups: shown, drawRow })
              : h('div', { className: 'gw-list gw-empty' }, emptiness()),
          ),
          previewed && h(parts.Preview, { ...shared, row: previewed, onBack: close }),
          h(
            'datalist',
            { id: 'gw-folders' },
            ctx.workspaces.list.getSnapshot().items.map(({ path }) => h('option', { key: path, value: path })),
          ),
        ),
      )
    }

    return { Dialog }
  },
})
