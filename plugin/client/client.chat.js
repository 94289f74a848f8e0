// What Gangway draws in the chat: its notices, and the offer of other agents under a turn that has failed.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.chat.js',
  factory(use) {
    /** @import { Notice, Offer } from '../wire.js' */
    /** @import { NoticeProps, TurnTailProps } from './page.js' */
    const { createElement: h, useEffect, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    /**
     * A later Gangway may have written a notice that this one does not know.
     * @param {string | undefined} args
     * @returns {Notice | undefined}
     */
    function parsed(args) {
      try {
        return JSON.parse(args ?? '')
      } catch {
        return undefined
      }
    }

    /** @param {NoticeProps} props */
    function NoticeRow(props) {
      const { t, node } = props
      const notice = parsed(node.args)
      if (notice?.kind === 'diverged') return h(Diverged, { ...props, notice })
      if (notice?.kind === 'agentChanged')
        return h(
          'div',
          { className: 'gw-change', role: 'note' },
          h('p', { className: 'gw-divider' }, t('notice.agentChanged', { agent: notice.agent })),
          notice.newProvider && h('p', null, t('notice.newProvider', { provider: notice.newProvider })),
        )
      const isKnown = notice?.kind === 'changeRefused' || notice?.kind === 'backgroundTaskEnded'
      const text = isKnown ? t(`notice.${notice.kind}`, notice) : node.outcome?.text
      return h('p', { className: 'gw-notice', role: 'note' }, text)
    }

    /** @param {NoticeProps & { notice: Notice & { kind: 'diverged' } }} props */
    function Diverged({ t, parts, ctx, notice: { agent, key, isRewound } }) {
      const [isBusy, setBusy] = useState(false)
      const [error, setError] = useState('')

      /** @param {boolean} copy */
      const importIt = (copy) => parts.call('/session-import/import', { selections: [key], copy })

      async function openCopy() {
        // A copy that was made earlier is the session that an import now finds.
        const first = await importIt(false)
        const isDiverged = first.skipped.some(({ reason }) => reason !== 'already-imported')
        const { imported, updated, skipped, errors } = isDiverged ? await importIt(true) : first
        const sessionId = [...imported, ...updated, ...skipped][0]?.sessionId
        if (!sessionId) throw new Error(errors[0]?.message)
        await ctx.sessions.refresh()
        ctx.uiWorkspace.openSession(sessionId)
      }

      function onClick() {
        setBusy(true)
        setError('')
        openCopy()
          .catch((it) => setError(it.message))
          .finally(() => setBusy(false))
      }

      return h(
        'div',
        { className: 'gw-bar gw-notice', role: 'note' },
        t(isRewound ? 'notice.rewound' : 'notice.bothContinued', { agent }),
        h(ui.Button, { variant: 'outline', size: 'sm', disabled: isBusy, onClick }, t('notice.openCopy')),
        error && h('span', { className: 'gw-error', role: 'alert' }, error),
      )
    }

    /** @param {TurnTailProps} props */
    function TurnTail(props) {
      const isLast = props.useChat((chat) => chat.timeline.turnOrder.at(-1) === props.turn.turn)
      const code = props.turn.end?.data.reason.error?.code
      return isLast && code ? h(Offers, { ...props, code }) : null
    }

    /** @param {TurnTailProps & { code: string }} props */
    function Offers({ t, parts, sessionId, code }) {
      const [offers, setOffers] = useState(/** @type {Offer[]} */ ([]))
      const [isBusy, setBusy] = useState(false)
      const [error, setError] = useState('')

      useEffect(() => {
        const request = new AbortController()
        parts.call('/session-agent/offers', { sessionId, code }, request.signal).then(
          (reply) => setOffers(reply.offers),
          // The model menu still changes the agent.
          () => {},
        )
        return () => request.abort()
      }, [sessionId, code])

      /** @param {string} agent */
      async function accept(agent) {
        setBusy(true)
        setError('')
        await parts.call('/session-agent/change', { sessionId, agent, retry: true }).catch((it) => setError(it.message))
        setBusy(false)
      }

      /** @param {Offer} offer */
      const button = ({ agent, title, startsOver }) =>
        h(
          ui.Button,
          { key: agent, variant: 'outline', size: 'sm', disabled: isBusy, onClick: () => accept(agent) },
          t(startsOver ? 'offer.startOver' : 'offer.continue', { agent: title }),
        )
      if (!offers.length) return null
      return h(
        'div',
        { className: 'gw-bar gw-offers' },
        offers.map(button),
        error && h('span', { className: 'gw-error', role: 'alert' }, error),
      )
    }

    return { NoticeRow, TurnTail }
  },
})
