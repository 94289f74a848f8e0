// Small components that the dialogs and the settings page share.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.controls.js',
  factory(use) {
    /** @import { Parts } from './page.js' */
    const { createElement: h } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')
    /** An option, a command or a setting, as the engine's messages quote them. */
    const QUOTED = /`([^`]+)`/

    /**
     * A button that keeps the focus while disabled, and ignores the second click of a double click.
     * @type {Parts['Action']}
     */
    const Action = ({ isOff, onPress, ...props }) =>
      h(ui.Button, { ...props, 'aria-disabled': isOff, onClick: (event) => isOff || event.detail > 1 || onPress() })

    /** @param {React.ComponentProps<Parts['Failure']>} props */
    function Failure({ t, parts, error }) {
      const text = error.code === 'UNREACHABLE' ? t('unreachable') : parts.explain(t, error)
      return h(
        'span',
        null,
        text.split(QUOTED).map((piece, at) => (at % 2 ? h('kbd', { key: at }, piece) : piece)),
      )
    }

    /** @type {Parts['FailureAlert']} */
    const FailureAlert = (props) => h('p', { className: 'gw-error', role: 'alert' }, h(Failure, props))

    /** @type {Parts['unlessOutside']} */
    const unlessOutside = (close) => (event) => {
      if (!event || event.currentTarget.closest('[role=dialog]')) close()
    }

    return { Action, Failure, FailureAlert, unlessOutside }
  },
})
