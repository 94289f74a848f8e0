// The plugin's client half: one entry in the sidebar's footer.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  factory(use) {
    const { createElement: h } = use('react')
    const FILES = ['strings', 'styles', 'routes', 'footer', 'dialog', 'catalog', 'importing', 'list', 'row', 'preview']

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
        ctx.slots.inject(slot.name, () =>
          ctx.slots.register(slot, (props) => h(parts.Footer, { ...props, parts, ctx })),
        )
      },
    }
  },
})
