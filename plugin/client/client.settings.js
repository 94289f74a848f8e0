// Gangway's settings, on its page among DSH's plugins.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.settings.js',
  factory(use) {
    /** @import { Setting } from '../wire.js' */
    /** @import { Shared, Translate } from './page.js' */
    const { createElement: h, useEffect, useState } = use('react')
    const ui = use('@deepseek-ai/dsh-client-ui-primitives')

    /**
     * The value that a setting's control shows. Empty text stands for the default.
     * @type {(setting: Setting) => string | boolean}
     */
    function draftOf({ kind, value, default: usual }) {
      if (kind === 'choice' || kind === 'switch') return value ?? usual
      return [value ?? []].flat().join(', ')
    }

    /**
     * The value to save. An invalid number is sent as text, so that the engine reports the problem.
     * @type {(setting: Setting, draft: string | boolean) => unknown}
     */
    function valueFor({ kind }, draft) {
      if (typeof draft === 'boolean') return draft
      const text = draft.trim()
      if (!text) return null
      if (kind === 'names') return text.split(/[\s,，]+/).filter(Boolean)
      return kind === 'number' && /^\d+(,\d{3})*$/.test(text) ? Number(text.replaceAll(',', '')) : text
    }

    /** @param {Shared} props */
    function SettingsPage(props) {
      const { t, parts } = props
      const [settings, setSettings] = useState(/** @type {Setting[]} */ ([]))
      const [drafts, setDrafts] = useState(/** @type {Record<string, string | boolean>} */ ({}))
      const [problems, setProblems] = useState(/** @type {Record<string, string | undefined>} */ ({}))
      const [error, setError] = useState(/** @type {Error | undefined} */ (undefined))
      const [running, setRunning] = useState(0)
      const [isSaving, setSaving] = useState(false)
      const [saves, setSaves] = useState(0)

      const load = async () => setSettings((await parts.call('/gangway/settings', null)).settings)
      useEffect(() => void load().catch(setError), [])

      const changed = settings.filter((it) => it.key in drafts && drafts[it.key] !== draftOf(it))

      /** @param {boolean} interrupt */
      async function save(interrupt) {
        const changes = Object.fromEntries(changed.map((it) => [it.key, valueFor(it, drafts[it.key])]))
        setSaving(true)
        setError(undefined)
        setRunning(0)
        try {
          const reply = await parts.call('/gangway/settings/save', { changes, interrupt })
          setProblems(reply.problems)
          setRunning(reply.running)
          if (reply.saved) {
            await load()
            setDrafts({})
            setSaves(saves + 1)
          }
        } catch (failure) {
          setError(/** @type {Error} */ (failure))
        }
        setSaving(false)
      }

      /** @param {Setting} setting */
      const field = (setting) =>
        h(Field, {
          t,
          setting,
          key: setting.key,
          draft: drafts[setting.key] ?? draftOf(setting),
          problem: problems[setting.key],
          disabled: isSaving,
          onChange(draft) {
            setDrafts({ ...drafts, [setting.key]: draft })
            setProblems({ ...problems, [setting.key]: undefined })
          },
        })
      /** @param {React.FormEvent} event */
      function onSubmit(event) {
        event.preventDefault()
        if (changed.length && !isSaving) save(false)
      }
      const status = isSaving ? 'settings.saving' : changed.length ? 'settings.unsaved' : saves && 'settings.saved'
      const keepWorking = () => setRunning(0)
      const form = h(
        'form',
        { onSubmit },
        h('h3', null, t('settings.title')),
        settings.map(field),
        h(
          'div',
          { className: 'gw-bar' },
          h(
            ui.Button,
            { type: 'submit', variant: 'primary', disabled: isSaving || !changed.length },
            t('settings.save'),
          ),
          h('span', { className: 'gw-label', role: 'status' }, status ? t(status) : ''),
        ),
        error && h(parts.FailureAlert, { t, parts, error }),
        h('p', { className: 'gw-hint' }, t('settings.yaml')),
      )
      return h(
        'div',
        { className: 'gw-settings' },
        h(parts.Health, { ...props, saves }, form),
        h(ui.Modal, {
          open: running > 0,
          onClose: keepWorking,
          title: t('settings.interrupt'),
          description: t('settings.running', { n: running }),
          closeLabel: t('close'),
          footer: h(
            'div',
            { className: 'gw-bar' },
            h(ui.Button, { variant: 'outline', onClick: keepWorking }, t('settings.later')),
            h(parts.Action, { variant: 'primary', onPress: () => save(true) }, t('settings.saveAnyway')),
          ),
        }),
      )
    }

    /** @param {{ t: Translate, setting: Setting, draft: string | boolean, problem?: string, disabled: boolean, onChange(draft: string | boolean): void }} props */
    function Field({ t, setting, draft, problem, disabled, onChange }) {
      const [id, name] = [`gw-${setting.key}`, `setting.${setting.kind === 'command' ? 'command' : setting.key}`]
      const shared = { id, disabled, 'aria-invalid': Boolean(problem), 'aria-describedby': `${id}-hint` }
      /** @param {React.ChangeEvent<HTMLInputElement | HTMLSelectElement>} event */
      const onText = (event) => onChange(event.target.value)
      function control() {
        if (setting.kind === 'switch')
          return h('input', { ...shared, type: 'checkbox', checked: Boolean(draft), onChange: () => onChange(!draft) })
        if (setting.kind !== 'choice')
          return h(ui.Input, {
            ...shared,
            value: String(draft),
            placeholder: String(setting.default),
            onChange: onText,
          })
        const options = setting.options.map((value) => h('option', { key: value, value }, t(`${name}.${value}`)))
        return h('select', { ...shared, value: String(draft), onChange: onText }, options)
      }
      return h(
        'div',
        { className: 'gw-field' },
        h(
          'div',
          null,
          h('label', { htmlFor: id }, t(name, setting)),
          h(
            'p',
            { id: `${id}-hint`, className: 'gw-hint' },
            setting.kind !== 'command' && t(`${name}.hint`),
            ' ',
            h('code', null, setting.key),
          ),
          problem &&
            h('p', { className: 'gw-error', role: 'alert' }, t(`invalid.${setting.kind}`, { ...setting, problem })),
        ),
        control(),
      )
    }

    return { SettingsPage }
  },
})
