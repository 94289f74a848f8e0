// Asks for a new folder for the conversations whose folder is gone.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.folder.js',
  factory(use) {
    const { createElement: h, Fragment, useMemo, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')
    /** DSH fills this slot with the picker that suits its host: the system's own, or one in the page. */
    const PICKER_SLOT = 'sidebar.workspaces.directoryFlow'

    /** @param {import('./page.js').FolderChoiceProps} props */
    function FolderChoice({ t, parts, ctx, row, count, chosen, onChoose, onClose }) {
      const [typed, setTyped] = useState(chosen ?? '')
      const [isBrowsing, setBrowsing] = useState(false)
      const [error, setError] = useState('')
      const [picker] = ctx.slots.entries(PICKER_SLOT)
      const pickerProps = useMemo(() => picker?.inject?.(), [picker])
      const [cwd, gone] = [typed.trim(), row.sessionCwd ?? row.cwd]
      const confirm = () => cwd && onChoose(cwd)
      function browse() {
        setError('')
        setBrowsing(true)
      }

      const modal = h(
        ui.Modal,
        {
          open: true,
          onClose: parts.unlessOutside(onClose),
          title: t('folder.title'),
          description: t(gone ? (count === 1 ? 'folder.one' : 'folder.many') : 'folder.unknown', {
            n: count,
            cwd: gone,
          }),
          closeLabel: t('close'),
          className: 'gw-folder-choice',
          footer: h(parts.Action, { variant: 'primary', isOff: !cwd, onPress: confirm }, t('folder.use')),
        },
        h(
          'div',
          { className: 'gw-line' },
          h(ui.Input, {
            className: 'gw-fill',
            list: 'gw-folders',
            value: typed,
            placeholder: t('folder.path'),
            'aria-label': t('folder.path'),
            ...{ 'data-modal-autofocus': true },
            onChange: (event) => setTyped(event.target.value),
            onKeyDown(event) {
              if (event.key !== 'Enter' || event.nativeEvent.isComposing) return
              // Otherwise Enter would also press the button that regains the focus when this dialog closes.
              event.preventDefault()
              confirm()
            },
          }),
          picker && h(parts.Action, { variant: 'outline', onPress: browse }, t('folder.browse')),
        ),
        error && h('p', { className: 'gw-error', role: 'alert' }, error),
        h(
          'datalist',
          { id: 'gw-folders' },
          ctx.workspaces.list.getSnapshot().items.map(({ path }) => h('option', { key: path, value: path })),
        ),
      )
      return h(
        Fragment,
        null,
        modal,
        picker &&
          h(picker.component, {
            ...pickerProps,
            open: isBrowsing,
            busy: false,
            onPicked: onChoose,
            onCancel: () => setBrowsing(false),
            onError(/** @type {string} */ message) {
              setBrowsing(false)
              setError(message)
            },
          }),
      )
    }

    return { FolderChoice }
  },
})
