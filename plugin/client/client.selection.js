// The selected conversations, their folders and the continuing agent. Survives searching, filtering and closing.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.selection.js',
  factory(use) {
    /** @import { Candidate, ImportBody } from '../wire.js' */
    /** @import { ImportChoices, Parts } from './page.js' */
    const { useEffect, useMemo, useRef, useSyncExternalStore } = use('react')
    const { createSnapshotStore } = use('@deepseek-ai/dsh-client-store')

    /** @returns {ImportChoices} */
    const untouched = () => ({ picks: undefined, folders: new Map(), agent: 'auto', archivesEarlier: false })
    const store = createSnapshotStore(untouched())
    /** @param {Partial<ImportChoices>} change */
    const update = (change) => store.set({ ...store.getSnapshot(), ...change })

    /** @type {Parts['needsFolder']} */
    const needsFolder = (row) => row.workspace.kind === 'missing'
    /** @type {Parts['startsSelected']} */
    const startsSelected = (row) =>
      row.status !== 'imported' && !row.isArchived && !row.isUnlisted && !row.earlierSessionId
    /**
     * Rows with the same origin share one folder choice. A conversation with no recorded folder gets its own.
     * @type {Parts['originOf']}
     */
    const originOf = (row) => row.sessionCwd ?? row.cwd ?? row.key

    /** @type {Parts['deselect']} */
    function deselect(keys) {
      if (!store.getSnapshot().picks) return
      const picks = new Set(store.getSnapshot().picks)
      for (const key of keys) picks.delete(key)
      update({ picks })
    }

    /** @type {Parts['useChoices']} */
    function useChoices() {
      return useSyncExternalStore(store.subscribe, store.getSnapshot)
    }

    /** @type {Parts['useSelection']} */
    function useSelection({ picks, folders, agent, archivesEarlier }, rows, view, outcomes) {
      /** @param {Candidate} row */
      const folderOf = (row) => (needsFolder(row) ? folders.get(originOf(row)) : undefined)
      /** @param {Candidate} row */
      const isEligible = (row) =>
        (row.status !== 'imported' || Boolean(row.isArchived) || needsFolder(row)) &&
        outcomes.get(row.key)?.status !== 'imported' &&
        (!needsFolder(row) || Boolean(folderOf(row)))

      const { eligible, selected, keys, unseen } = useMemo(() => {
        const eligible = view.rows.filter(isEligible)
        // Until the user changes the selection, "This Workspace" selects the importable rows that it shows.
        const selected = picks
          ? rows.filter((row) => picks.has(row.key) && isEligible(row))
          : eligible.filter((row) => view.scope === 'here' && startsSelected(row))
        const keys = new Set(selected.map((row) => row.key))
        return { eligible, selected, keys, unseen: keys.size - eligible.filter((row) => keys.has(row.key)).length }
      }, [picks, folders, rows, view.rows, view.scope, outcomes])

      // If nothing is selected when the dialog closes, all its choices are reset.
      const isKept = useRef(false)
      isKept.current = Boolean(picks?.size) && (selected.length > 0 || !view.isWhole)
      useEffect(() => () => void (isKept.current || store.set(untouched())), [])

      /** @type {(rows: Candidate[], on: boolean) => void} */
      function select(rows, on) {
        const next = new Set(picks ?? keys)
        for (const { key } of rows) {
          if (on) next.add(key)
          else next.delete(key)
        }
        update({ picks: next })
      }

      /** @type {(rows: Candidate[], extra?: 'copy' | 'other-agent') => ImportBody[]} */
      function requestsFor(rows, extra) {
        /** @param {Candidate} row */
        function optionsOf(row) {
          const cwd = folderOf(row)
          // Naming another agent for a conversation that has a session would make a second one.
          const namesAgent = agent !== 'auto' && (extra || !row.sessionId)
          return JSON.stringify({
            workspace: cwd ? { kind: 'new', cwd } : 'auto',
            with: namesAgent ? agent : undefined,
            copy: extra === 'copy',
            archiveEarlier: archivesEarlier,
          })
        }
        const oldestFirst = rows.toSorted((a, b) => a.updatedAt - b.updatedAt)
        return [...Map.groupBy(oldestFirst, optionsOf)].map(([options, rows]) => ({
          ...JSON.parse(options),
          selections: rows.map((row) => row.key),
        }))
      }

      return {
        ...{ agent, archivesEarlier, eligible, selected, unseen, folderOf, isEligible, select, requestsFor },
        isSelected: (row) => keys.has(row.key),
        freeze: () => select([], true),
        clear: () => update({ picks: new Set() }),
        setAgent: (agent) => update({ agent }),
        setArchivesEarlier: (archivesEarlier) => update({ archivesEarlier }),
        setFolder: (row, cwd) => update({ folders: new Map(folders).set(originOf(row), cwd) }),
      }
    }

    return { useChoices, useSelection, deselect, needsFolder, startsSelected, originOf }
  },
})
