// Saves settings through DSH's own editor, into the profile's patch file.

const ROW = 'gangway'

/**
 * Resolves once DSH has loaded the plugin again. The other keys stay as they are written, expressions included.
 * @param {import('../dsh.js').ConfigEditor | undefined} editor
 * @param {Record<string, unknown>} changes By dotted key. Null removes the key.
 */
export async function saveSettings(editor, changes) {
  const entry = editor?.entries().find(({ options }) => options.id === ROW)
  if (!editor || !entry) throw new Error(`it cannot edit the row ${ROW}`)
  await editor.edit(entry, (config) =>
    Object.entries(changes).reduce((changed, [key, value]) => withValue(changed, key.split('.'), value) ?? {}, config),
  )
}

/** @type {(object: any, path: string[], value: unknown) => any} Null for an object that is left empty. */
function withValue(object, [name, ...rest], value) {
  if (name === undefined) return value
  if (object?.__jsExpr) throw new Error('an expression computes this setting')
  const changed = { ...object, [name]: withValue(object?.[name], rest, value) }
  if (changed[name] === null) delete changed[name]
  return Object.keys(changed).length ? changed : null
}
