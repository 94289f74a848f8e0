// The panel for an agent's approvals. DSH's own has no room for a diff, a rule or a reason.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.approval.js',
  factory(use) {
    /** @import { ApprovalView, CallEffect, Remark, RuleView } from '../wire.js' */
    /** @import { ApprovalProps, Interaction, PendingApproval, Translate } from './page.js' */
    const { createElement: h, useEffect, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    /** Allow stays disabled this long: a request appears where the last one was, so a double click could allow it. */
    const UNREAD_MS = 500

    /** @type {WeakMap<Interaction, PendingApproval | null>} */
    const recognised = new WeakMap()

    /**
     * The pending approval, or null if the interaction is not Gangway's and another panel should show it.
     * @param {{ pendingInteraction?: Interaction }} composer
     */
    function selectApproval({ pendingInteraction: pending }) {
      if (!pending) return null
      if (!recognised.has(pending)) recognised.set(pending, recognise(pending))
      return recognised.get(pending)
    }

    /**
     * Under Full access an approval comes as a question, whose first option allows and whose second rejects.
     * @param {Interaction} pending
     * @returns {PendingApproval | null}
     */
    function recognise(pending) {
      const [json, question] = [pending.displayReason?.['x-gangway'], pending.questions?.[0]]
      if (json)
        return { view: JSON.parse(json), answer: (allows) => pending.answer(allows ? 'allowed-once' : 'rejected') }
      if (!question?.gangway) return null
      const { id, options, gangway: view } = question
      return {
        view,
        answer: (allows) => pending.answer({ answers: [{ id, selected: [options[allows ? 0 : 1].label] }] }),
      }
    }

    /** @param {ApprovalProps} props */
    const ApprovalPanel = (props) => h(Panel, { ...props, key: props.matched.view.id })

    /** @param {ApprovalProps} props */
    function Panel({ t, parts, matched: { view, answer } }) {
      const [reason, setReason] = useState('')
      const [isBusy, setBusy] = useState(false)
      const [error, setError] = useState('')
      const [isUnread, setUnread] = useState(true)
      const hasReason = reason.trim() !== ''
      useEffect(() => {
        const timer = setTimeout(() => setUnread(false), UNREAD_MS)
        return () => clearTimeout(timer)
      }, [])

      /** @type {(allows: boolean, remark?: Omit<Remark, 'id'>) => Promise<void>} */
      async function decide(allows, remark) {
        if (isBusy || (allows && isUnread)) return
        setBusy(true)
        try {
          // Send even an empty remark, to overwrite one left by an earlier answer that failed to reach DSH.
          if (allows || remark) await parts.call('/session-agent/approval', { id: view.id, ...remark })
          await answer(allows)
        } catch (failure) {
          setError(parts.explain(t, failure))
          setBusy(false)
        }
      }
      const reject = () => decide(false, hasReason ? { reason } : undefined)

      /** @param {React.KeyboardEvent<HTMLElement>} event */
      function onKeyDown(event) {
        const { key, repeat, target, nativeEvent } = event
        const isModified = event.ctrlKey || event.metaKey || event.altKey || event.shiftKey
        if (repeat || isModified || nativeEvent.isComposing || event.keyCode === 229) return
        if (key !== 'Escape' && (key !== 'Enter' || target instanceof HTMLButtonElement)) return
        event.preventDefault()
        event.stopPropagation()
        if (key === 'Escape' || hasReason) reject()
        else if (!(target instanceof HTMLInputElement)) decide(true)
      }

      /** @type {(label: string, act: () => void, variant?: string) => React.ReactNode} */
      function button(label, act, variant = 'outline') {
        // A reason goes only with a rejection, so allowing would drop it.
        const disabled = isBusy || ((hasReason || isUnread) && act !== reject)
        return h(ui.Button, { variant, disabled, onClick: (event) => event.detail > 1 || act() }, t(label))
      }
      const { agent, tool, effect, forSession, always } = view
      const title = view.isDespiteFullAccess ? 'approval.despiteFullAccess' : 'approval.waiting'
      return h(
        'div',
        { className: 'gw-approval', 'aria-busy': isBusy, onKeyDown },
        h(
          'div',
          { className: 'gw-approval-strip' },
          h(ui.StateDot, { state: isBusy ? 'ongoing' : 'warning' }),
          t(title),
        ),
        h(
          'div',
          { className: 'gw-approval-body', role: 'group', tabIndex: 0, 'aria-label': t('approval.details') },
          h('h3', null, t(`approval.${effect.kind}`, { agent, tool })),
          h(Effect, { t, effect }),
          view.reason && h('p', null, view.reason),
        ),
        h(
          'dl',
          { className: 'gw-rules' },
          forSession.length > 0 && h(Rules, { t, title: 'approval.forSession', rules: forSession }),
          always && h(Rules, { t, title: 'approval.always', ...always }),
        ),
        error && h('p', { className: 'gw-error', role: 'alert' }, error),
        h(
          'div',
          { className: 'gw-bar' },
          h(ui.Input, {
            className: 'gw-reason',
            value: reason,
            placeholder: t('approval.reason'),
            'aria-label': t('approval.reason'),
            onChange: (event) => setReason(event.target.value),
          }),
          h(
            'div',
            { className: 'gw-bar' },
            button('approval.reject', reject),
            always && button('approval.always', () => decide(true, { remember: 'always' })),
            forSession.length > 0 && button('approval.forSession', () => decide(true, { remember: 'session' })),
            button('approval.once', () => decide(true), 'primary'),
          ),
        ),
      )
    }

    /** @param {{ t: Translate, effect: CallEffect }} props */
    function Effect({ t, effect }) {
      if (effect.kind === 'other') return h('pre', null, effect.input)
      if (effect.kind === 'command')
        return h(
          'div',
          null,
          effect.purpose && h('p', null, effect.purpose),
          h('pre', null, effect.command),
          effect.folder && h('p', null, t('approval.folder', { folder: effect.folder })),
        )
      const fixed = ['codeLabel', 'wrapLabel', 'unwrapLabel', 'copy', 'copied', 'collapse']
      /** @param {number} n */
      const expand = (n) => t('diff.expand', { n })
      const labels = Object.fromEntries(fixed.map((name) => [name, t(`diff.${name}`)]))
      return h(
        'div',
        null,
        h(ui.DiffBlock, {
          diffs: effect.diffs,
          maxLines: 400,
          labels: { ...labels, collapseAria: labels.collapse, expand, expandAria: expand },
        }),
        effect.isEverywhere && h('p', null, t('approval.everywhere')),
      )
    }

    /** @param {{ t: Translate, title: string, rules: RuleView[], file?: string }} props */
    const Rules = ({ t, title, rules, file }) =>
      h(
        'div',
        null,
        h('dt', null, t(title)),
        h(
          'dd',
          null,
          rules.map(({ text, isFolder }) =>
            h('code', { key: text }, isFolder ? t('approval.folderRule', { folder: text }) : text),
          ),
          file && t('approval.savedIn', { file }),
        ),
      )

    return { ApprovalPanel, selectApproval }
  },
})
