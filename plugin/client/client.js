// The plugin's client half: one entry in the sidebar's footer, which opens the import dialog.
window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  factory(use) {
    const { createElement: h, Fragment, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')
    const FILES = ['strings', 'styles', 'routes', 'list', 'dialog']

    /** @param {Omit<import('./page.js').DialogProps, 'onClose'> & { wide: boolean }} props */
    function Footer({ wide, t, parts, ctx }) {
      const [isOpen, setOpen] = useState(false)
      const button = h(
        'button',
        { type: 'button', className: 'gw-entry', 'aria-label': t('title'), onClick: () => setOpen(true) },
        h(ui.IconDownloadOutlineRegular, { size: wide ? 16 : 18 }),
        wide && h('span', null, t('title')),
      )
      return h(
        Fragment,
        null,
        h(
          'div',
          { className: wide ? 'gw-footer' : 'gw-footer gw-rail' },
          h(ui.Tooltip, { label: t('title'), disabled: wide }, button),
        ),
        isOpen && h(parts.Dialog, { t, parts, ctx, onClose: () => setOpen(false) }),
      )
    }

    return {
      inject: ['slots', 'locale', 'sessions', 'workspaces', 'uiWorkspace'],
      async apply(ctx) {
        const files = await Promise.all(FILES.map((name) => use.async(`./client.${name}.js`)))
        /** @type {import('./page.js').Parts} */
        const parts = Object.assign({}, ...files)
        ctx.effect(() => ctx.locale.register('gangway', parts.strings))
        ctx.effect(() => {
          const style = document.head.appendChild(document.createElement('style'))
          style.textContent = parts.styles
          return () => style.remove()
        })
        const slot = { name: 'sidebar.footer.action', id: 'gangway', locale: 'gangway' }
        ctx.slots.inject(slot.name, () => ctx.slots.register(slot, (props) => h(Footer, { ...props, parts, ctx })))
      },
    }
  },
})
