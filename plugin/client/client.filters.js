// The controls above the dialog's list.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.filters.js',
  factory(use) {
    const { createElement: h } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    /** @param {import('./page.js').FilterBarProps} props */
    function FilterBar({ t, parts, catalog, view, selection, isBusy }) {
      const { filters, change } = view
      /** @type {(label: string, active: boolean, onClick: () => void, key?: string) => React.ReactElement} */
      const pill = (label, active, onClick, key) => h(ui.Pill, { key, active, 'aria-pressed': active, onClick }, label)
      /** @type {(id: string, label: string) => React.ReactElement} */
      const source = (id, label) => pill(label, filters.source === id, () => change({ source: id }), id)
      /** @type {(name: 'status' | 'age', values: string[]) => React.ReactElement} */
      const menu = (name, values) =>
        h(
          'select',
          {
            'aria-label': t(`filter.${name}`),
            value: filters[name],
            onChange: (/** @type {React.ChangeEvent<HTMLSelectElement>} */ event) =>
              change({ [name]: event.target.value }),
          },
          values.map((value) => h('option', { key: value, value }, t(`filter.${name}.${value}`))),
        )
      /** @type {(label: string, isOff: boolean, onPress: () => void) => React.ReactElement} */
      const action = (label, isOff, onPress) => h(parts.Action, { size: 'sm', isOff: isBusy || isOff, onPress }, label)
      const { eligible, selected, unseen } = selection
      const places = /** @type {const} */ (['elsewhere', 'hidden', 'filtered']).filter(
        (it) => view.text && view.beyond[it],
      )
      const activity = !view.search.isDone ? t('searching') : catalog && !catalog.isWhole && t('scanning')

      return h(
        'div',
        { className: 'gw-filters' },
        h(
          'div',
          { className: 'gw-bar' },
          view.hasWorkspace &&
            h(ui.SegmentedControl, {
              id: 'gangway-scope',
              label: t('scope'),
              value: view.scope,
              options: ['here', 'everywhere'].map((value) => ({ value, label: t(`scope.${value}`) })),
              onChange: (scope) => change({ scope }),
              disabled: !catalog,
            }),
          h(ui.Input, {
            className: 'gw-search',
            type: 'search',
            icon: h(ui.IconSearchOutlineRegular, { size: 14 }),
            value: filters.typed,
            maxLength: 500,
            placeholder: t('search'),
            'aria-label': t('search'),
            onChange: (event) => change({ typed: event.target.value }),
            onKeyDown(event) {
              if (event.key !== 'Escape' || !filters.typed || event.nativeEvent.isComposing) return
              // Mark Escape as handled, so that DSH's modal does not close.
              event.preventDefault()
              change({ typed: '' })
            },
          }),
        ),
        h(
          'div',
          { className: 'gw-bar gw-pills' },
          source('', t('allAgents')),
          view.groups.filter((it) => it.available).map((it) => source(it.id, `${it.title} ${it.rows.length}`)),
          pill(t('showHidden'), filters.withHidden, () => change({ withHidden: !filters.withHidden })),
        ),
        h(
          'div',
          { className: 'gw-bar gw-menus' },
          menu('status', view.statuses),
          menu('age', view.ages),
          h('span', { className: 'gw-fill gw-label', role: 'status' }, activity),
          action(t('selectAll'), !catalog?.isWhole || selected.length - unseen === eligible.length, () =>
            selection.select(eligible, true),
          ),
          action(t('selectNone'), !selected.length, selection.clear),
        ),
        h(
          'div',
          { className: 'gw-bar gw-pointers' },
          places.map((place) =>
            h(
              parts.Action,
              { key: place, size: 'sm', onPress: () => view.widen(place) },
              t(`beyond.${place}`, { n: view.beyond[place] }),
            ),
          ),
          unseen > 0 &&
            h(parts.Action, { size: 'sm', onPress: () => view.showOnly('selected') }, t('unseen', { n: unseen })),
        ),
      )
    }

    return { FilterBar }
  },
})
