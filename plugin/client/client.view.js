// Which conversations the dialog shows: its scope, its search and its filters.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.view.js',
  factory(use) {
    /** @import { Candidate } from '../wire.js' */
    /** @import { Filters, PageContext, Parts } from './page.js' */
    const { useMemo, useState, useSyncExternalStore } = use('react')
    const DAY_MS = 86_400_000
    /** @type {Record<string, ((days: number) => boolean) | undefined>} */
    const AGES = {
      day: (days) => days <= 1,
      week: (days) => days <= 7,
      month: (days) => days <= 30,
      older: (days) => days > 30,
    }
    /** These status filters also show the rows that are hidden by default. */
    const EXHAUSTIVE = ['archived', 'failed', 'selected']
    const UNFILTERED = { source: '', status: 'any', age: 'any' }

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
    /** @param {string} text */
    const plain = (text) => text.toLowerCase().replace(/\s+/g, ' ')

    /** @type {Parts['useView']} */
    function useView({ parts, ctx }, catalog, rows, picks, failed) {
      const workspaceId = useCurrentWorkspace(ctx)
      const [filters, setFilters] = useState(
        /** @type {Filters} */ ({ ...UNFILTERED, scope: '', typed: '', withHidden: false }),
      )
      /** @param {Partial<Filters>} change */
      const change = (change) => setFilters((known) => ({ ...known, ...change }))
      const { source, status, age, withHidden } = filters
      const text = filters.typed.trim()
      const search = parts.useSearch(parts, text)

      /** @param {Candidate} row */
      const isHere = ({ workspace }) => workspace.kind === 'existing' && workspace.workspaceId === workspaceId
      /** @param {Candidate} row */
      const isOffered = (row) => isHere(row) && !row.isUnlisted && groupOf(row) !== 'dsh'
      const scope = filters.scope || (rows.some(isOffered) ? 'here' : 'everywhere')
      if (catalog?.isWhole && workspaceId && !filters.scope) change({ scope })

      // The "selected" filter uses a snapshot, so that a deselected row stays in view and can be selected again.
      const picked = useMemo(() => picks, [status])
      /** @type {Record<string, ((row: Candidate) => unknown) | undefined>} */
      const statuses = {
        ready: (row) => row.status === 'ready' || row.status === 'recoverable',
        'new-turns': (row) => row.status === 'new-turns',
        imported: (row) => row.status === 'imported' && !row.isArchived,
        archived: (row) => row.isArchived,
        'folder-gone': parts.needsFolder,
        failed: (row) => failed.has(row.key),
        selected: (row) => picked?.has(row.key) ?? (scope === 'here' && isOffered(row) && parts.startsSelected(row)),
      }

      const grouped = useMemo(() => {
        const isExhaustive = EXHAUSTIVE.includes(status)
        const [wanted, now] = [plain(text), Date.now()]
        /** @param {Candidate} row */
        function placeOf(row) {
          const hasText = (/** @type {string | null} */ it) => it && plain(it).includes(wanted)
          if (
            text &&
            !search.hits?.has(row.key) &&
            ![row.title, row.cwd, row.sessionCwd ?? null, row.key].some(hasText)
          )
            return 'unmatched'
          if (row.isUnlisted && !withHidden && !isExhaustive) return 'hidden'
          if (scope === 'here' && !isHere(row)) return 'elsewhere'
          const fits =
            (status === 'any' || statuses[status]?.(row)) && (AGES[age]?.((now - row.updatedAt) / DAY_MS) ?? true)
          return fits ? 'fitting' : 'filtered'
        }
        const { fitting = [], hidden = [], elsewhere = [], filtered = [] } = Object.groupBy(rows, placeOf)
        const byGroup = Map.groupBy(fitting, groupOf)
        const groups = (catalog?.sources ?? []).map((it) => ({ ...it, rows: byGroup.get(it.id) ?? [] }))
        // DSH's own sessions are already in the sidebar, so list them only for a search, a filter or a move.
        const listsDsh = source || text || isExhaustive
        const shown = groups
          .map((it) => (it.id !== 'dsh' || listsDsh ? it : { ...it, rows: it.rows.filter(parts.needsFolder) }))
          .filter(({ id, rows }) => rows.length && (!source || id === source))
        const visible = shown.flatMap((group) => group.rows)
        const beyond = {
          elsewhere: elsewhere.length,
          hidden: hidden.length,
          filtered: filtered.length + fitting.length - visible.length,
        }
        return { groups, shown, rows: visible, beyond }
      }, [catalog, rows, workspaceId, scope, text, search.hits, source, status, age, withHidden, failed, picked])

      const WIDER = { elsewhere: { scope: 'everywhere' }, hidden: { withHidden: true }, filtered: UNFILTERED }
      return {
        ...grouped,
        ...{ filters, scope, text, search, change },
        isWhole: Boolean(catalog?.isWhole),
        hasWorkspace: Boolean(workspaceId),
        statuses: ['any', ...Object.keys(statuses)],
        ages: ['any', ...Object.keys(AGES)],
        widen: (place) => change(WIDER[place]),
        showOnly: (status) => change({ ...UNFILTERED, scope: 'everywhere', typed: '', status }),
      }
    }

    return { useView }
  },
})
