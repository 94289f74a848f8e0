// The conversations, grouped by agent. Only the rows in view are drawn.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.list.js',
  factory(use) {
    const { createElement: h, useMemo, useRef } = use('react')
    const { useVirtualizer } = use('@tanstack/react-virtual')

    /** @param {import('./page.js').ListProps} props */
    function List({ t, parts, groups, drawRow }) {
      const scroller = useRef(/** @type {HTMLDivElement | null} */ (null))
      const items = useMemo(() => groups.flatMap((group) => [group, ...group.rows]), [groups])
      const view = useVirtualizer({
        count: items.length,
        getScrollElement: () => scroller.current,
        estimateSize: (index) => ('rows' in items[index] ? 32 : 76),
        getItemKey: (index) => ('rows' in items[index] ? items[index].id : items[index].key),
        overscan: 6,
      })
      const drawn = view.getVirtualItems()
      const inView = drawn.map(({ index }) => items[index]).filter((item) => 'key' in item)
      const counts = parts.useCounts(parts, inView)
      const warningOf = parts.useWarnings(parts, inView)

      /** @param {React.KeyboardEvent<HTMLElement>} event */
      function onKeyDown(event) {
        const target = /** @type {HTMLElement} */ (event.target)
        const from = Number(target.closest('[data-index]')?.getAttribute('data-index') ?? 0)
        const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 6, PageUp: -6, End: items.length, Home: -items.length }
        const step = steps[/** @type {keyof typeof steps} */ (event.key)]
        if (!step || target.matches('input:not([type=checkbox])')) return
        event.preventDefault()
        let to = Math.max(1, Math.min(items.length - 1, from + step))
        if ('rows' in items[to]) to += Math.sign(step)
        view.scrollToIndex(to)
        // The row is drawn only once it has scrolled into view.
        const focus = (/** @type {number} */ attempts) => {
          const control = scroller.current?.querySelector(`[data-index="${to}"] :is(input, button):enabled`)
          if (control instanceof HTMLElement) control.focus()
          else if (attempts) requestAnimationFrame(() => focus(attempts - 1))
        }
        focus(30)
      }

      const rows = drawn.map(({ index, key, start }) => {
        const item = items[index]
        const place = { 'data-index': index, 'aria-posinset': index + 1, 'aria-setsize': items.length }
        return h(
          'div',
          {
            ...place,
            key,
            role: 'listitem',
            className: 'gw-item',
            ref: view.measureElement,
            style: { transform: `translateY(${start}px)` },
          },
          'rows' in item
            ? h('h3', { className: 'gw-group' }, `${item.title} · ${item.rows.length}`)
            : drawRow(item, item.messageCount ?? counts.get(item.key), warningOf(item)),
        )
      })
      return h(
        'div',
        { className: 'gw-list', ref: scroller, onKeyDown },
        h(
          'div',
          {
            role: 'list',
            'aria-label': t('conversations'),
            style: { position: 'relative', height: view.getTotalSize() },
          },
          rows,
        ),
      )
    }

    return { List }
  },
})
