// The plugin's client half: loads the other client files and registers their components in DSH's UI slots.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  factory(use) {
    const { createElement: h } = use('react')
    const FILES = [
      'strings',
      'styles',
      'routes',
      'footer',
      'sync',
      'dialog',
      'controls',
      'catalog',
      'view',
      'filters',
      'selection',
      'folder',
      'batch',
      'importing',
      'list',
      'row',
      'preview',
      'chat',
      'session-texts',
      'failures',
      'approval',
      'meter',
      'rewind',
      'leaving',
      'settings',
      'settings-texts',
      'health',
    ]

    return {
      inject: ['slots', 'locale', 'sessions', 'workspaces', 'uiWorkspace', 'commandUi'],
      async apply(ctx) {
        const files = await Promise.all(FILES.map((name) => use.async(`./client.${name}.js`)))
        /** @type {import('./page.js').Parts} */
        const parts = Object.assign({}, ...files)
        const texts = Object.entries({ ...parts.texts, ...parts.sessionTexts, ...parts.settingsTexts })
        /** @param {number} column */
        const language = (column) => Object.fromEntries(texts.map(([key, both]) => [key, both[column]]))
        ctx.effect(() => ctx.locale.register('gangway', { en: language(0), zh: language(1) }))
        ctx.effect(() => {
          const style = document.head.appendChild(document.createElement('style'))
          style.textContent = parts.styles
          return () => style.remove()
        })
        /** @type {(slot: { name: string } & Record<string, unknown>, view: React.ComponentType<any>) => void} */
        const fill = (slot, view) =>
          ctx.slots.inject(slot.name, () =>
            ctx.slots.register({ ...slot, locale: 'gangway' }, (props) => h(view, { ...props, parts, ctx })),
          )
        fill({ name: 'sidebar.footer.action', id: 'gangway' }, parts.Footer)
        fill({ name: 'conversation.chat.commandview', key: 'gangway' }, parts.NoticeRow)
        fill({ name: 'conversation.chat.turnTail', id: 'gangway' }, parts.TurnTail)
        for (const key of ['terminal', 'handover', 'rewind'])
          fill({ name: 'conversation.chat.commandview', key }, parts.ReplyRow)
        // The lowest priority is asked first, and DSH's own panels have 0 and 1.
        fill({ name: 'conversation.composer', priority: -1, select: parts.selectApproval }, parts.ApprovalPanel)
        fill({ name: 'conversation.composer.dock', id: 'gangway', order: 2 }, parts.Meter)
        fill({ name: 'conversation.chat.assistant-actions', id: 'gangway', order: 20 }, parts.RewindButton)
        fill({ name: 'shell.overlay', id: 'gangway-rewind' }, parts.RewindHost)
        fill({ name: 'sidebar.workspaces.session.menu.item', id: 'gangway', order: 350 }, parts.SessionMenu)
        fill({ name: 'plugins.bundle.config', key: 'dsh-gangway' }, parts.SettingsPage)
        fill({ name: 'shell.overlay', id: 'gangway-leaving' }, parts.LeavingHost)
        ctx.effect(() =>
          ctx.commandUi.decorate({
            name: 'rewind',
            available: () => true,
            ui: { kind: 'action', run: ({ sessionId }) => parts.openRewind({ sessionId }) },
          }),
        )
      },
    }
  },
})
