// The sidebar's footer entry, with Import and Sync. Two separate entries would overflow the collapsed sidebar.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.footer.js',
  factory(use) {
    /** @import { Summary } from '../wire.js' */
    const { createElement: h, useEffect, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')
    const BADGE_MS = 15_000

    /** @param {import('./page.js').Shared & { wide: boolean }} props */
    function Footer({ wide, ...shared }) {
      const { t, parts, ctx } = shared
      const [isOpen, setOpen] = useState(false)
      const [canImport, setCanImport] = useState(false)
      const [isSyncing, setSyncing] = useState(false)
      const [last, setLast] = useState(/** @type {Summary | Error | null} */ (null))
      const [missing, setMissing] = useState(/** @type {Summary['missingWorkspaces']} */ ({}))
      const [added, setAdded] = useState(0)
      const [found, setFound] = useState({ conversations: 0, agents: 0 })

      const readStatus = () =>
        parts.call('/session-adopt/status', null).then(
          (status) => {
            setCanImport(status.config.importEnabled)
            setLast((shown) => (shown instanceof Error ? shown : status.lastSummary))
          },
          // On an error, still offer Import: its dialog explains what is wrong.
          () => setCanImport(true),
        )

      /** @param {import('../wire.js').AdoptBody} body */
      async function scan(body) {
        const summary = await parts.call('/session-adopt/scan', body)
        if (summary.attachedCount) setAdded(summary.attachedCount)
        if (summary.attachedCount || !body.becameVisible) await ctx.sessions.refresh()
        return summary
      }

      /** @param {string[]} createIn The folders that are to get a Workspace. */
      async function sync(createIn) {
        if (isSyncing) return
        setSyncing(true)
        setAdded(0)
        setMissing({})
        /** @param {Summary} summary */
        const show = (summary) => {
          setLast(summary)
          if (!createIn.length) setMissing(summary.missingWorkspaces)
        }
        await scan({ scope: 'all', createIn }).then(show, setLast)
        setSyncing(false)
      }

      useEffect(() => {
        const onVisible = () =>
          document.hidden || scan({ scope: 'active', becameVisible: true }).then(readStatus, readStatus)
        readStatus()
        document.addEventListener('visibilitychange', onVisible)
        return () => document.removeEventListener('visibilitychange', onVisible)
      }, [])

      useEffect(() => {
        const timer = added ? setTimeout(() => setAdded(0), BADGE_MS) : undefined
        return () => clearTimeout(timer)
      }, [added])

      // The engine gives the welcome counts only once, so ask only when the sidebar is wide enough to show them.
      useEffect(() => {
        if (!wide || !canImport) return
        parts.call('/session-import/welcome', {}).then(
          (reply) => reply.conversations && setFound(reply),
          // Errors are ignored: the welcome is only a hint, and the import dialog explains what is wrong.
          () => {},
        )
      }, [wide, canImport])

      const dismiss = () => setFound({ conversations: 0, agents: 0 })
      function openDialog() {
        setOpen(true)
        dismiss()
      }

      function welcome() {
        /** @type {(noun: string, n: number) => string} */
        const counted = (noun, n) => t(`welcome.${noun}${n === 1 ? '' : 's'}`, { n })
        const counts = {
          conversations: counted('conversation', found.conversations),
          agents: counted('agent', found.agents),
        }
        return h(
          'div',
          { className: 'gw-welcome' },
          h('button', { type: 'button', onClick: openDialog }, t('welcome', counts)),
          h(
            'button',
            { type: 'button', className: 'gw-link', 'aria-label': t('welcome.dismiss'), onClick: dismiss },
            h(ui.IconCloseOutlineRegular, { size: 14 }),
          ),
        )
      }

      function syncTip() {
        if (last instanceof Error) return t('sync.failed', { message: parts.explain(t, last) })
        if (!last) return t('sync')
        const done = t('sync.done', { time: new Date(last.at).toLocaleTimeString(), n: last.attachedCount })
        return last.errors.length
          ? `${done} ${t('sync.errors', { n: last.errorCount, message: parts.explain(t, last.errors[0]) })}`
          : done
      }

      /** @type {(label: string, icon: import('./page.js').Icon, props: object, badge?: string) => React.ReactElement} */
      const entry = (label, icon, props, badge) =>
        h(
          'button',
          { type: 'button', className: 'gw-entry', 'aria-label': label, ...props },
          h(icon, { size: wide ? 16 : 18 }),
          wide && h('span', null, label),
          badge && h('span', { className: 'gw-badge', role: 'status' }, badge),
        )
      const hasFailed = last instanceof Error || Boolean(last?.errorCount)
      const syncProps = { onClick: () => sync([]), onPointerEnter: readStatus, 'aria-busy': isSyncing }
      return h(
        'div',
        { className: wide ? 'gw-footer' : 'gw-footer gw-rail' },
        wide && found.conversations > 0 && welcome(),
        canImport &&
          h(
            ui.Tooltip,
            { label: t('title'), side: 'right', disabled: wide },
            entry(t('title'), ui.IconDownloadOutlineRegular, { onClick: openDialog }),
          ),
        h(
          ui.Tooltip,
          { label: syncTip(), side: 'right' },
          entry(t('sync'), ui.IconRefreshOutlineRegular, syncProps, added ? `+${added}` : hasFailed ? '!' : undefined),
        ),
        Object.keys(missing).length > 0 &&
          h(parts.SyncChoice, { t, missing, onCreate: sync, onClose: () => setMissing({}) }),
        isOpen && h(parts.Dialog, { ...shared, onClose: () => setOpen(false) }),
      )
    }

    return { Footer }
  },
})
