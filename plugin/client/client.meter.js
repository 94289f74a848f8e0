// Under the composer: the limits of the agent's plan, and what the session has used.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.meter.js',
  factory(use) {
    /** @import { AgentStatus, PlanLimit, Spent } from '../wire.js' */
    /** @import { MeterProps, Translate } from './page.js' */
    const { createElement: h, Fragment, useEffect, useState, useSyncExternalStore } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')
    const { createSnapshotStore } = use('@deepseek-ai/dsh-client-store')

    const REFRESH_MS = 3000
    /** The latest status of each session that has been on screen. */
    const statuses = createSnapshotStore(/** @type {Record<string, AgentStatus | undefined>} */ ({}))

    /** @param {string} sessionId */
    const useStatus = (sessionId) => useSyncExternalStore(statuses.subscribe, () => statuses.getSnapshot()[sessionId])

    /** @param {MeterProps} props */
    function Meter({ t, parts, sessionId, useSession, useProjection }) {
      const [isRunning, preset] = [useSession((session) => session.running), useProjection('agentPreset')]
      const [isOpen, setOpen] = useState(false)
      const status = useStatus(sessionId)

      useEffect(() => {
        const request = new AbortController()
        const refresh = () =>
          parts.call('/session-agent/status', { sessionId }, request.signal).then(
            (latest) => statuses.set({ ...statuses.getSnapshot(), [sessionId]: latest }),
            // The last figures stay until the next attempt.
            () => {},
          )
        refresh()
        const timer = isRunning ? setInterval(refresh, REFRESH_MS) : undefined
        return () => {
          clearInterval(timer)
          request.abort()
        }
      }, [sessionId, isRunning, preset, isOpen])

      if (!status || !(status.limits.length || status.spent.length)) return null
      const { agent, limits, spent } = status
      const [tightest] = limits.toSorted(
        (a, b) => +b.isClose - +a.isClose || (b.usedPercent ?? 0) - (a.usedPercent ?? 0),
      )
      const dollars = spent.reduce((sum, it) => sum + (it.dollars ?? 0), 0)
      const summary = [tightest && `${limitName(t, tightest)} ${used(t, tightest)}`, dollars > 0 && money(dollars)]
      return h(
        Fragment,
        null,
        h(
          'button',
          {
            type: 'button',
            className: `gw-meter${tightest?.isClose ? ' gw-close' : ''}`,
            'aria-haspopup': 'dialog',
            onClick: () => setOpen(true),
          },
          h(tightest?.isClose ? ui.IconWarningOutlineRegular : ui.IconClockOutlineRegular, { size: 14 }),
          summary.filter(Boolean).join(' · ') || t('meter.usage'),
        ),
        h(
          ui.Modal,
          {
            open: isOpen,
            onClose: () => setOpen(false),
            title: t('meter.title'),
            closeLabel: t('close'),
            className: 'gw-usage',
          },
          limits.length > 0 && h('h3', null, t('meter.plan', { agent: agent ?? '' })),
          limits.map((limit) => h(LimitRow, { t, limit, key: `${limit.minutes} ${limit.subject}` })),
          spent.map((total) => h(SpentRows, { t, total, key: total.agent })),
          dollars > 0 && h('p', { className: 'gw-label' }, t('meter.estimate')),
        ),
      )
    }

    /** @param {{ t: Translate, limit: PlanLimit }} props */
    const LimitRow = ({ t, limit }) =>
      h(
        'div',
        { className: `gw-limit${limit.isClose ? ' gw-close' : ''}` },
        h('span', null, limitName(t, limit)),
        h('span', null, [used(t, limit), reset(t, limit)].filter(Boolean).join(' · ')),
        limit.usedPercent !== null &&
          h('progress', { max: 100, value: limit.usedPercent, 'aria-label': limitName(t, limit) }),
      )

    /** @param {{ t: Translate, total: Spent }} props */
    function SpentRows({ t, total: { agent, dollars, ...tokens } }) {
      const counts = Object.entries(tokens).map(([kind, count]) => [kind, count?.toLocaleString(t('language'))])
      const rows = [...counts, ['cost', dollars && money(dollars)]].filter(([, value]) => value)
      return h(
        Fragment,
        null,
        h('h3', null, t('meter.session', { agent })),
        h(
          'dl',
          null,
          rows.map(([kind, value]) =>
            h(Fragment, { key: kind }, h('dt', null, t(`meter.${kind}`)), h('dd', null, value)),
          ),
        ),
      )
    }

    /** @param {number} dollars */
    const money = (dollars) => `$${dollars.toFixed(dollars < 0.1 ? 4 : 2)}`

    /** @type {(t: Translate, limit: PlanLimit) => string} */
    function limitName(t, { minutes, subject }) {
      const [unit, size] = /** @type {const} */ ([
        ['days', 1440],
        ['hours', 60],
      ]).find(([, size]) => minutes && minutes % size === 0) ?? ['minutes', 1]
      const name = minutes ? t(`limit.${unit}`, { n: minutes / size }) : t('limit.any')
      return subject ? `${name} (${subject})` : name
    }

    /** @type {(t: Translate, limit: PlanLimit) => string} */
    const used = (t, { usedPercent: n, isClose }) =>
      n === null ? t(isClose ? 'limit.close' : 'limit.open') : t('limit.used', { n })

    /** @type {(t: Translate, limit: PlanLimit) => string} */
    function reset(t, { resetsAt }) {
      if (resetsAt === null) return ''
      const format = /** @type {const} */ ({ month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' })
      return t('limit.resets', { time: new Date(resetsAt).toLocaleString(t('language'), format) })
    }

    /** @type {(t: Translate, limit: PlanLimit) => string} */
    const describeLimit = (t, limit) =>
      [`${limitName(t, limit)} ${used(t, limit)}`, reset(t, limit)].filter(Boolean).join(' · ')

    return { Meter, useStatus, describeLimit }
  },
})
