// `make bench`: Gangway and each yardstick side by side, as rows of a Markdown table.

import { batches, dialog } from './batches.mjs'
import { change, follow, idle } from './continuing.mjs'
import { engine, importing, limits, start } from './dsh.mjs'
import { extremes } from './extremes.mjs'
import { agents, token } from './first-token.mjs'
import { report } from './measure.mjs'
import { exporting, huge, list, read, redact, scale, search } from './stores.mjs'

const ROWS = {
  list,
  read,
  redact,
  exporting,
  huge,
  search,
  importing,
  start,
  token,
  agents,
  change,
  follow,
  engine,
  idle,
  scale,
  limits,
  batches,
  dialog,
  extremes,
}
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ROWS)
const unknown = wanted.find((name) => !ROWS[name])
if (unknown) throw new Error(`There is no row "${unknown}". Choose among: ${Object.keys(ROWS).join(', ')}.`)

report('Work', 'Gangway', 'Yardstick', 'Ratio')
report('---', '---', '---', '---')
for (const name of wanted) await ROWS[name]()
