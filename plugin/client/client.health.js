// On the settings page: each agent's status above the form, and the other checks of `gangway doctor` below it.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.health.js',
  factory(use) {
    /** @import { AgentHealth, Check, HealthReply } from '../wire.js' */
    /** @import { Parts, Shared } from './page.js' */
    const { createElement: h, Fragment, useEffect, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')
    const TONES = { ok: 'success', warning: 'warning', error: 'danger' }

    /** @param {React.ComponentProps<Parts['Health']>} props */
    function Health({ saves, children, ...shared }) {
      const { t, parts } = shared
      const [health, setHealth] = useState(/** @type {HealthReply | undefined} */ (undefined))
      const [error, setError] = useState(/** @type {Error | undefined} */ (undefined))
      const [isChecking, setChecking] = useState(true)
      const [repeats, setRepeats] = useState(0)

      useEffect(() => {
        const request = new AbortController()
        setChecking(true)
        setError(undefined)
        parts
          .call('/gangway/health', null, request.signal)
          .then(setHealth, (failure) => request.signal.aborted || setError(failure))
          .finally(() => request.signal.aborted || setChecking(false))
        return () => request.abort()
      }, [saves, repeats])

      /** @type {(check: Check, at: number) => React.ReactNode} */
      const checkRow = ({ name, status, message }, at) =>
        h(
          'li',
          { key: at },
          h('b', null, name),
          h(ui.Tag, { tone: TONES[status] }, t(`check.${status}`)),
          h('span', { className: 'gw-hint' }, message),
        )
      return h(
        Fragment,
        null,
        h(
          'div',
          { className: 'gw-bar' },
          h('h3', { className: 'gw-fill' }, t('health.agents')),
          h(
            parts.Action,
            { variant: 'outline', size: 'sm', isOff: isChecking, onPress: () => setRepeats(repeats + 1) },
            t(isChecking ? 'health.checking' : 'health.again'),
          ),
        ),
        error && h(parts.FailureAlert, { t, parts, error }),
        h(
          'ul',
          { className: 'gw-agent-states', 'aria-label': t('health.agents'), 'aria-busy': isChecking },
          health?.agents.map((agent, at) => h(AgentRow, { ...shared, agent, key: at })),
        ),
        children,
        h('h3', null, t('health.checks')),
        h('p', { className: 'gw-hint' }, t('health.checks.hint')),
        h('ul', { 'aria-label': t('health.checks') }, health?.checks.map(checkRow)),
      )
    }

    /** @param {Shared & { agent: AgentHealth }} props */
    function AgentRow({ t, parts, agent: { title, isInstalled, version, isSignedIn, problem } }) {
      const working = isSignedIn ? 'signedIn' : 'installed'
      const state = isInstalled ? (isSignedIn === false ? 'signedOut' : problem ? 'broken' : working) : 'missing'
      const tone = isInstalled ? (problem ? 'warning' : 'success') : 'neutral'
      return h(
        'li',
        null,
        h('b', null, title),
        h(ui.Tag, { tone }, t(`health.${state}`)),
        h(
          'span',
          { className: 'gw-hint' },
          version,
          version && problem && ' · ',
          problem && h(parts.Failure, { t, parts, error: problem }),
        ),
      )
    }

    return { Health }
  },
})
