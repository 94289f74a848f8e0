// The plugin's client half: one entry in the sidebar's footer, and a few rows in the chat.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  factory(use) {
    const { createElement: h } = use('react')
    const FILES = [
      'strings',
      'styles',
      'routes',
      'footer',
      'dialog',
      'catalog',
      'importing',
      'list',
      'row',
      'preview',
      'chat',
    ]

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
        /** @type {(slot: { name: string, id?: string, key?: string }, view: React.ComponentType<any>) => void} */
        const fill = (slot, view) =>
          ctx.slots.inject(slot.name, () =>
            ctx.slots.register({ ...slot, locale: 'gangway' }, (props) => h(view, { ...props, parts, ctx })),
          )
        fill({ name: 'sidebar.footer.action', id: 'gangway' }, parts.Footer)
        fill({ name: 'conversation.chat.commandview', key: 'gangway' }, parts.NoticeRow)
        fill({ name: 'conversation.chat.turnTail', id: 'gangway' }, parts.TurnTail)
      },
    }
  },
})
