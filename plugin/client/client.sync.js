// After a sync: the folders whose sessions have no Workspace, for the person to choose from.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.sync.js',
  factory(use) {
    const { createElement: h, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    /** @param {import('./page.js').SyncChoiceProps} props */
    function SyncChoice({ t, missing, onCreate, onClose }) {
      const [chosen, setChosen] = useState(/** @type {string[]} */ ([]))
      /** @param {[string, number | undefined]} entry */
      const folder = ([path, n]) =>
        h(ui.Checkbox, {
          key: path,
          checked: chosen.includes(path),
          onChange: (isOn) => setChosen(isOn ? [...chosen, path] : chosen.filter((it) => it !== path)),
          label: t('sync.folder', { path, n }),
        })
      const footer = h(
        'div',
        { className: 'gw-bar' },
        h(ui.Button, { variant: 'outline', onClick: () => setChosen(Object.keys(missing)) }, t('selectAll')),
        h(
          ui.Button,
          { variant: 'primary', disabled: !chosen.length, onClick: () => onCreate(chosen) },
          t('sync.create', { n: chosen.length }),
        ),
      )
      return h(
        ui.Modal,
        {
          open: true,
          onClose,
          title: t('sync.choose'),
          description: t('sync.why'),
          closeLabel: t('close'),
          className: 'gw-sync',
          footer,
        },
        h('div', { className: 'gw-sync-folders' }, Object.entries(missing).map(folder)),
      )
    }

    return { SyncChoice }
  },
})
