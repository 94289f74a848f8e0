// What Gangway draws in the chat: notices, replies to its commands, and the other agents offered after a failed turn.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.chat.js',
  factory(use) {
    /** @import { Notice, Offer } from '../wire.js' */
    /** @import { Chat, ChatTurn, CommandNode, NoticeProps, Shared, TurnTailProps } from './page.js' */
    const { createElement: h, Fragment, useEffect, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    const WARNINGS = ['limitClose', 'serverFailed', 'serverSignedOut', 'hookFailed', 'settingsSkipped']

    /**
     * Undefined if `args` is not JSON: a later version of Gangway may write its notices differently.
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

    /**
     * DSH collapses a turn's contents when the turn ends, so `TurnTail` then shows its notices instead of this row.
     * @param {NoticeProps} props
     */
    function NoticeRow(props) {
      const { seq } = props.node
      /** @param {ChatTurn} turn */
      const hasEndedAround = ({ start, end }) => start && end && start.seq < seq && seq < end.seq
      const hasMoved = props.useChat((chat) => [...chat.timeline.turns.values()].some(hasEndedAround))
      return hasMoved ? null : h(NoticeText, props)
    }

    /** @type {(chat: Chat, turn: number) => CommandNode[]} */
    const noticesIn = (chat, turn) =>
      chat.locations.getTurn(turn).flatMap((key) => {
        const node = chat.nodes.get(key)
        return node?.kind === 'command' && node.data.name === 'gangway' ? node.data : []
      })

    /** @param {NoticeProps} props */
    function NoticeText(props) {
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
      const text = notice && wording(props, notice)
      return h(
        'div',
        { className: `gw-notice${notice && WARNINGS.includes(notice.kind) ? ' gw-warning' : ''}`, role: 'note' },
        text ?? node.outcome?.text,
        text && 'cause' in notice && h('code', null, notice.cause),
      )
    }

    /** @type {(shared: Shared, notice: Notice) => string | undefined} */
    function wording({ t, parts }, notice) {
      const key = `notice.${notice.kind}`
      if (notice.kind === 'limitClose')
        return t(key, { agent: notice.agent, limit: parts.describeLimit(t, notice.limit) })
      const text = t(key, notice)
      return text === key ? undefined : text
    }

    /** The reply to one of Gangway's commands. @param {NoticeProps} props */
    function ReplyRow({ t, parts, node: { name, args, outcome } }) {
      const [, message, code] = /^(.*?)(?:\n([A-Z_]+))?$/s.exec(outcome?.text ?? t('reply.running')) ?? []
      const isError = outcome?.kind === 'error'
      const resumption = name === 'terminal' && outcome?.kind === 'success' && resumptionIn(message)
      const text = isError ? parts.explain(t, { code, message }) : (parts.translationOf(t, code) ?? message)
      return h(
        'div',
        { className: 'gw-notice gw-reply', role: 'note' },
        h('b', null, `/${name}${args ?? ''}`),
        resumption
          ? h(parts.ResumeCommand, { t, ...resumption })
          : h('span', { className: isError ? 'gw-error' : undefined }, text),
        isError && h('code', null, code),
      )
    }

    /**
     * The first line of the reply to `/terminal` counts what is left out, and the rest is the command.
     * @param {string} reply
     */
    function resumptionIn(reply) {
      const [head, ...lines] = reply.split('\n')
      const counts = [...head.matchAll(/[:,] ([a-z ]+) (\d+)/g)].map(([, words, n]) => [words.replaceAll(' ', '-'), +n])
      return { command: lines.join('\n'), leftOut: Object.fromEntries(counts) }
    }

    /** @param {NoticeProps & { notice: Notice & { kind: 'diverged' } }} props */
    function Diverged({ t, parts, ctx, notice: { agent, key, isRewound } }) {
      const [isBusy, setBusy] = useState(false)
      const [error, setError] = useState('')

      /** @param {boolean} copy */
      const importIt = (copy) => parts.call('/session-import/import', { selections: [key], copy })

      async function openCopy() {
        // Try a plain import first: if a copy already exists, the import finds it and no second copy is made.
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
          .catch((it) => setError(parts.explain(t, it)))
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
      // The notices are selected as JSON text, so that this component re-renders only when they change.
      const json = props.useChat((chat) => JSON.stringify(noticesIn(chat, props.turn.turn)))
      /** @type {CommandNode[]} */
      const notices = JSON.parse(json)
      const translation = props.parts.translationOf(props.t, code)
      return h(
        Fragment,
        null,
        translation && h('p', { className: 'gw-notice', role: 'note' }, translation),
        notices.map((node) => h(NoticeText, { ...props, node, key: node.seq })),
        isLast && code && h(Offers, { ...props, code }),
      )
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
          // Errors are ignored, because the user can still change agent in the model menu.
          () => {},
        )
        return () => request.abort()
      }, [sessionId, code])

      /** @param {string} agent */
      async function accept(agent) {
        setBusy(true)
        setError('')
        await parts
          .call('/session-agent/change', { sessionId, agent, retry: true })
          .catch((it) => setError(parts.explain(t, it)))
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

    return { NoticeRow, ReplyRow, TurnTail }
  },
})
