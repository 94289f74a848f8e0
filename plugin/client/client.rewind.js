// Going back to an earlier prompt: the dialog, and the button on a reply that opens it.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.rewind.js',
  factory(use) {
    /** @import { RewindPoint, Rewound } from '../wire.js' */
    /** @import { RewindTarget, Shared, Translate } from './page.js' */
    const { createElement: h, Fragment, useEffect, useRef, useState, useSyncExternalStore } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')
    const { createSnapshotStore } = use('@deepseek-ai/dsh-client-store')

    const opened = createSnapshotStore({ target: /** @type {RewindTarget | null} */ (null) })
    /** @param {RewindTarget | null} target */
    const openRewind = (target) => opened.set({ target })

    /** @param {Shared & Required<RewindTarget>} props */
    function RewindButton({ t, parts, sessionId, messageId }) {
      if (!parts.useStatus(sessionId)?.agent) return null
      const [label, onClick] = [t('rewind.here'), () => openRewind({ sessionId, messageId })]
      const icon = h(ui.IconRefreshOutlineRegular, { size: 15 })
      return h(
        ui.Tooltip,
        { label, side: 'bottom' },
        h('button', { type: 'button', className: 'gw-rewind-button', 'aria-label': label, onClick }, icon),
      )
    }

    /** @param {Shared} props */
    function RewindHost(props) {
      const { target } = useSyncExternalStore(opened.subscribe, opened.getSnapshot)
      return target && h(Dialog, { ...props, ...target })
    }

    /** @param {Shared & RewindTarget} props */
    function Dialog({ t, parts, ctx, sessionId, messageId }) {
      const [points, setPoints] = useState(/** @type {RewindPoint[] | undefined} */ (undefined))
      const [promptId, setPromptId] = useState('')
      const [preview, setPreview] = useState(/** @type {Rewound | undefined} */ (undefined))
      const [isBusy, setBusy] = useState(false)
      const [error, setError] = useState('')
      const [refusals, setRefusals] = useState(0)

      /** @type {<T>(load: (signal: AbortSignal) => Promise<T>, show: (value: T) => void) => () => void} */
      function loading(load, show) {
        const request = new AbortController()
        load(request.signal).then(show, (failure) => request.signal.aborted || setError(parts.explain(t, failure)))
        return () => request.abort()
      }

      useEffect(
        () =>
          loading(
            (signal) => parts.call('/session-agent/prompts', { sessionId }, signal),
            ({ prompts }) => {
              setPoints(prompts)
              setPromptId((prompts.find(({ replyIds }) => replyIds.includes(messageId ?? '')) ?? prompts[0])?.id ?? '')
            },
          ),
        [sessionId, messageId],
      )
      useEffect(() => setError(''), [promptId])
      useEffect(() => {
        setPreview(undefined)
        if (promptId)
          return loading((signal) => parts.call('/session-agent/rewind', { sessionId, promptId }, signal), setPreview)
      }, [promptId, refusals])

      /** @param {{ files?: boolean, conversation?: boolean }} what */
      async function restore(what) {
        setBusy(true)
        try {
          const { branchId, text, skipped, attachments } = await parts.call('/session-agent/rewind', {
            sessionId,
            promptId,
            previewed: preview?.files,
            ...what,
          })
          if (branchId) {
            await ctx.sessions.refresh()
            ctx.uiWorkspace.openSession(branchId)
          }
          const scope = ctx.sessions.scope(branchId ?? sessionId)
          const composer = scope?.get('conversation').input.for(scope)
          if (branchId) composer?.setDraft(text)
          const caveats = [
            skipped && t('rewind.skipped', { n: skipped }),
            branchId && attachments && t('rewind.attachments', { n: attachments }),
          ]
          if (caveats.some(Boolean)) composer?.notify('info', caveats.filter(Boolean).join(' '))
          openRewind(null)
          requestAnimationFrame(() => composer?.focus())
        } catch (failure) {
          setError(parts.explain(t, failure))
          setBusy(false)
          setRefusals(refusals + 1)
        }
      }

      /** @type {(label: string, what: Parameters<typeof restore>[0], variant?: string) => React.ReactNode} */
      function button(label, what, variant = 'outline') {
        const disabled = isBusy || !promptId || (what.files && !preview?.files.length)
        return h(ui.Button, { variant, disabled, onClick: () => restore(what) }, t(label))
      }
      const footer = h(
        'div',
        { className: 'gw-bar' },
        button('rewind.files', { files: true }),
        button('rewind.conversation', { conversation: true }),
        button('rewind.both', { files: true, conversation: true }, 'primary'),
      )
      const onClose = () => isBusy || openRewind(null)
      return h(
        ui.Modal,
        {
          open: true,
          onClose,
          title: t('rewind.title'),
          description: t('rewind.description'),
          closeLabel: t('close'),
          className: 'gw-rewind',
          footer,
        },
        points?.length === 0
          ? h('p', { className: 'gw-label' }, t('rewind.none'))
          : h(
              Fragment,
              null,
              h(
                'div',
                { className: 'gw-points', role: 'radiogroup', 'aria-label': t('rewind.prompts') },
                points?.map((point) =>
                  h(Point, { t, point, key: point.id, isChosen: point.id === promptId, isBusy, choose: setPromptId }),
                ),
              ),
              h(
                'div',
                { className: 'gw-effects', 'aria-live': 'polite' },
                preview ? h(Effects, { t, ...preview }) : !error && h('p', null, t('reading')),
              ),
            ),
        error && h('p', { className: 'gw-error', role: 'alert' }, error),
      )
    }

    /** @param {{ t: Translate, point: RewindPoint, isChosen: boolean, isBusy: boolean, choose(id: string): void }} props */
    function Point({ t, point, isChosen, isBusy, choose }) {
      const input = useRef(/** @type {HTMLInputElement | null} */ (null))
      useEffect(() => void (isChosen && input.current?.focus()), [isChosen])
      const { unit, n } = ui.relativeTime(point.time, Date.now())
      return h(
        'label',
        null,
        h('input', {
          ref: input,
          type: 'radio',
          name: 'gw-point',
          checked: isChosen,
          disabled: isBusy,
          onChange: () => choose(point.id),
        }),
        h('span', null, point.preview || t('rewind.noText')),
        h('time', null, t(`age.${unit}`, { n })),
      )
    }

    /** @param {Rewound & { t: Translate }} props */
    function Effects({ t, files, skipped, losses }) {
      /** @type {(title: string, items: string[]) => React.ReactNode} */
      const section = (title, items) =>
        items.length > 0 &&
        h(
          'section',
          { 'aria-label': t(title) },
          h('h3', null, t(title)),
          h(
            'ul',
            null,
            items.map((item) => h('li', { key: item }, item)),
          ),
        )
      return h(
        Fragment,
        null,
        section('rewind.restored', files) || h('p', null, t('rewind.noFiles')),
        skipped > 0 && h('p', null, t('rewind.skipped', { n: skipped })),
        section('rewind.lostFiles', losses.files),
        section('rewind.lostCalls', losses.calls),
      )
    }

    return { RewindButton, RewindHost, openRewind }
  },
})
