// One conversation as it would be imported, over the list.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.preview.js',
  factory(use) {
    /** @import { Preview as Content, PreviewLine } from '../wire.js' */
    const { createElement: h, useEffect, useRef, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    /** @param {import('./page.js').PreviewProps} props */
    function Preview({ t, parts, row, text, onBack }) {
      const [content, setContent] = useState(/** @type {Content | Error | undefined} */ (undefined))
      useEffect(() => {
        const [running, opener] = [new AbortController(), document.activeElement]
        parts
          .call('/session-import/preview', { key: row.key, text: text || undefined }, running.signal)
          .then(setContent, setContent)
        document.getElementById('gw-back')?.focus()
        return () => {
          running.abort()
          if (opener instanceof HTMLElement) requestAnimationFrame(() => opener.focus())
        }
      }, [parts, row.key, text])
      const transcript = useRef(/** @type {HTMLDivElement | null} */ (null))
      useEffect(() => void transcript.current?.querySelector('mark')?.scrollIntoView({ block: 'center' }), [content])

      /** @param {PreviewLine[]} lines */
      const draw = (lines) =>
        lines.map(({ kind, text, parts: marked }, at) =>
          h(
            'div',
            { key: at, className: `gw-said gw-${kind}` },
            h('b', null, t(`kind.${kind}`)),
            marked ? h('p', null, marked[0], h('mark', null, marked[1]), marked[2]) : h('p', null, text),
          ),
        )
      /** @param {number} n */
      const gap = (n) => n > 0 && h('p', { className: 'gw-label' }, t('between', { n }))
      const loaded = content instanceof Error ? undefined : content
      const middle = loaded?.middle ?? { offset: 0, lines: [] }
      const leftOut = Object.entries(loaded?.leftOut ?? {}).map(([reason, n]) => `${t(`leftOut.${reason}`)} ${n}`)
      return h(
        'section',
        { className: 'gw-preview', 'aria-label': t('preview') },
        h(
          'header',
          { className: 'gw-line' },
          h(ui.Button, { id: 'gw-back', size: 'sm', variant: 'outline', onClick: onBack }, t('back')),
          h('h3', null, row.title.slice(0, 300) || t('untitled')),
        ),
        loaded &&
          h(
            'p',
            { className: 'gw-label' },
            leftOut.length ? t('leftOut', { counts: leftOut.join(' · ') }) : t('leftOut.nothing'),
          ),
        h(
          'div',
          { className: 'gw-transcript', tabIndex: 0, ref: transcript },
          content instanceof Error && h(parts.FailureAlert, { t, parts, error: content }),
          !content && h('p', { className: 'gw-label' }, t('reading')),
          loaded && draw(loaded.first),
          gap(middle.offset),
          draw(middle.lines),
          loaded && gap(loaded.between - middle.offset - middle.lines.length),
          loaded && draw(loaded.last),
        ),
      )
    }

    return { Preview }
  },
})
