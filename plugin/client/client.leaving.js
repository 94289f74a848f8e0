// The export items in a session's menu: open in an agent's terminal, and download as Markdown.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.leaving.js',
  factory(use) {
    /** @import { ExportReport, TerminalTarget } from '../wire.js' */
    /** @import { Parts, Shared } from './page.js' */
    const { createElement: h, Fragment, useEffect, useState, useSyncExternalStore } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')
    const { createSnapshotStore } = use('@deepseek-ai/dsh-client-store')

    const FILE_NAME_CHARS = 60
    /** The session whose terminal dialog is open, or why a download failed. */
    const shown = createSnapshotStore(/** @type {{ sessionId?: string, failure?: Error }} */ ({}))
    const close = () => shown.set({})

    /** @param {React.ComponentProps<Parts['SessionMenu']>} props */
    function SessionMenu({ t, parts, sessionId, useMenuOpenState }) {
      const [, setOpen] = useMenuOpenState()
      /** @type {(label: string, icon: import('./page.js').Icon, run: () => unknown) => React.ReactNode} */
      function item(label, icon, run) {
        function onSelect() {
          setOpen(false)
          run()
        }
        return h(ui.MenuItemButton, { icon: h(icon), onSelect }, t(label))
      }
      return h(
        Fragment,
        null,
        item('leave.menu', ui.IconCodeOutlineRegular, () => shown.set({ sessionId })),
        item('leave.download', ui.IconDownloadOutlineRegular, () =>
          download(parts, sessionId).catch((failure) => shown.set({ failure })),
        ),
      )
    }

    /** @type {(parts: Parts, sessionId: string) => Promise<void>} */
    async function download(parts, sessionId) {
      const { title, markdown } = await parts.call('/session-export/markdown', { sessionId })
      const href = URL.createObjectURL(new Blob([markdown], { type: 'text/markdown' }))
      const name = [...title].slice(0, FILE_NAME_CHARS).join('')
      Object.assign(document.createElement('a'), { href, download: `${name}.md` }).click()
      URL.revokeObjectURL(href)
    }

    /** @param {Shared} props */
    function LeavingHost(props) {
      const { t, parts } = props
      const { sessionId, failure } = useSyncExternalStore(shown.subscribe, shown.getSnapshot)
      if (sessionId) return h(TerminalDialog, { ...props, sessionId, key: sessionId })
      if (!failure) return null
      return h(
        ui.Modal,
        { open: true, onClose: close, title: t('leave.download'), closeLabel: t('close'), className: 'gw-leave' },
        h(parts.FailureAlert, { t, parts, error: failure }),
      )
    }

    /** @param {Shared & { sessionId: string }} props */
    function TerminalDialog({ t, parts, sessionId }) {
      const [targets, setTargets] = useState(/** @type {TerminalTarget[] | undefined} */ (undefined))
      const [chosen, setChosen] = useState(/** @type {TerminalTarget | undefined} */ (undefined))
      const [report, setReport] = useState(/** @type {ExportReport | undefined} */ (undefined))
      const [error, setError] = useState(/** @type {Error | undefined} */ (undefined))
      const isBusy = Boolean(chosen && !report && !error)

      useEffect(() => {
        const request = new AbortController()
        parts.call('/session-export/targets', { sessionId }, request.signal).then(
          (reply) => setTargets(reply.targets),
          (failure) => request.signal.aborted || setError(failure),
        )
        return () => request.abort()
      }, [sessionId])

      /** @param {TerminalTarget} target */
      function choose(target) {
        setChosen(target)
        setReport(undefined)
        setError(undefined)
        parts.call('/session-export/terminal', { sessionId, agent: target.agent }).then(setReport, setError)
      }

      /** @param {TerminalTarget} target */
      const button = (target) =>
        h(
          parts.Action,
          {
            key: target.agent,
            variant: target === chosen ? 'primary' : 'outline',
            'aria-pressed': target === chosen,
            isOff: isBusy,
            onPress: () => choose(target),
          },
          target.title,
        )
      const current = targets?.filter((target) => target.isCurrent).map((target) => target.title) ?? []
      return h(
        ui.Modal,
        {
          open: true,
          onClose: close,
          title: t('leave.title'),
          description: t('leave.description'),
          closeLabel: t('close'),
          className: 'gw-leave',
        },
        h('div', { className: 'gw-bar', role: 'group', 'aria-label': t('leave.agents') }, targets?.map(button)),
        h(
          'div',
          { className: 'gw-outcome', 'aria-live': 'polite' },
          targets?.length === 0 && h('p', null, t('leave.none')),
          !chosen && current.length > 0 && h('p', null, t('leave.current', { agents: current.join(t('leave.and')) })),
          isBusy && h('p', null, t('leave.working')),
          report && h(ResumeCommand, { t, ...report }),
          error && h(parts.FailureAlert, { t, parts, error }),
        ),
      )
    }

    /** @param {React.ComponentProps<Parts['ResumeCommand']>} props */
    function ResumeCommand({ t, command, leftOut }) {
      const [copied, setCopied] = useState('')
      const counts = Object.entries(leftOut).map(([reason, n]) => `${t(`leftOut.${reason}`)} ${n}`)
      // If the clipboard is unavailable, the user can still select the command on screen.
      const onClick = async () => (await ui.writeClipboard(command)) && setCopied(command)
      return h(
        'div',
        { className: 'gw-command' },
        h('p', null, t('reply.terminal')),
        h(
          'div',
          null,
          h('pre', null, command),
          h(
            ui.Button,
            { variant: 'outline', size: 'sm', onClick },
            t(copied === command ? 'diff.copied' : 'diff.copy'),
          ),
        ),
        counts.length > 0 && h('p', null, t('leave.leftOut', { counts: counts.join(' · ') })),
      )
    }

    return { SessionMenu, LeavingHost, ResumeCommand }
  },
})
