// The conversations, grouped by agent. Only the rows in view are drawn.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.list.js',
  factory(use) {
    const { createElement: h, useLayoutEffect, useMemo, useRef } = use('react')
    const { useVirtualizer } = use('@tanstack/react-virtual')

    /** @param {Element | null | undefined} parent */
    const controlsIn = (parent) =>
      /** @type {HTMLElement[]} */ ([...(parent?.querySelectorAll(':is(input, button):enabled') ?? [])])

    /**
     * Makes the list a single tab stop: the control focused last, or the nearest one if that control is gone.
     * @param {React.RefObject<HTMLElement | null>} list
     */
    function useOneTabStop(list) {
      const last = useRef(/** @type {{ control?: HTMLElement, item?: Element | null, hasFocus?: boolean }} */ ({}))
      function mark() {
        const { control, item, hasFocus } = last.current
        const controls = controlsIn(list.current)
        const stop = [control, ...controlsIn(item), controls[0]].find((it) => it && controls.includes(it))
        for (const it of controls) it.tabIndex = it === stop ? 0 : -1
        if (hasFocus && stop !== control) stop?.focus({ preventScroll: true })
      }
      useLayoutEffect(mark)
      return {
        onFocus(/** @type {React.FocusEvent<HTMLElement>} */ { target }) {
          last.current = { control: target, item: target.closest('[data-index]'), hasFocus: true }
          mark()
        },
        onBlur(/** @type {React.FocusEvent} */ { relatedTarget }) {
          if (relatedTarget) last.current.hasFocus = false
        },
      }
    }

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
      const tabStop = useOneTabStop(scroller)
      const drawn = view.getVirtualItems()
      const inView = drawn.map(({ index }) => items[index]).filter((item) => 'key' in item)
      const countOf = parts.useCounts(parts, inView)
      const warningOf = parts.useWarnings(parts, inView)

      /** @param {React.KeyboardEvent<HTMLElement>} event */
      function onKeyDown(event) {
        const target = /** @type {HTMLElement} */ (event.target)
        const sideways = { ArrowLeft: -1, ArrowRight: 1 }[event.key]
        if (sideways) {
          event.preventDefault()
          const controls = controlsIn(target.closest('[data-index]'))
          return controls[controls.indexOf(target) + sideways]?.focus()
        }
        const from = Number(target.closest('[data-index]')?.getAttribute('data-index') ?? 0)
        const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 6, PageUp: -6, End: items.length, Home: -items.length }
        const step = steps[/** @type {keyof typeof steps} */ (event.key)]
        if (!step) return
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
            : drawRow(item, item.messageCount ?? countOf(item), warningOf(item)),
        )
      })
      return h(
        'div',
        { className: 'gw-list', ref: scroller, onKeyDown, ...tabStop },
        h(
          'div',
          {
            role: 'list',
            'aria-label': t('conversations'),
            'aria-description': t('conversations.keys'),
            style: { position: 'relative', height: view.getTotalSize() },
          },
          rows,
        ),
      )
    }

    return { List }
  },
})
