// Listing, reading and searching, through the command line.

import { createHash } from 'node:crypto'
import { mkdirSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs'
import { basename, join } from 'node:path'
import { GANGWAY, ROOT } from '../tests/support/world.mjs'
import { claudeSession, codexThread, generated, manySessions, RARE_WORD } from './generate.mjs'
import { mib, ms, report, run, sideBySide, times, withWorld } from './measure.mjs'

const gangway = (home, ...args) => run(home, [GANGWAY, ...args, '--json'])

async function sdk(home, ...call) {
  const { output, peak } = await run(home, [process.execPath, join(ROOT, 'bench/sdk.mjs'), ...call], {
    keepsOutput: true,
  })
  return { ms: Number(output), peak }
}

/** Two runs of `gangway list`: one that must build its cache, and one that finds it. */
function listings(home) {
  mkdirSync(join(home, '.dsh'), { recursive: true })
  const cold = () => {
    rmSync(join(home, '.dsh/gangway'), { recursive: true, force: true })
    return gangway(home, 'list')
  }
  return [cold, () => gangway(home, 'list')]
}

const oneSession = (name, size, options) => generated(name, (out, home) => claudeSession(out, home, size, options))

/** The session has no compaction, because the SDK reads only what follows the last one. */
export const longSession = (megabytes) => oneSession(`read-${megabytes}`, megabytes * 1e6, { compacts: false })

export async function onlyRow(home) {
  const [row] = JSON.parse((await run(home, [GANGWAY, 'list', '--json'], { keepsOutput: true })).output).sessions
  const file = readdirSync(home, { recursive: true }).find((path) => path.endsWith('.jsonl'))
  return { ...row, file: join(home, file) }
}

export async function list() {
  const home = manySessions(2000)
  const [theirs, cold, cached] = await sideBySide(9, () => sdk(home, 'listSessions'), ...listings(home))
  report(
    'List 2,000 Claude sessions, no cache',
    ms(cold.ms),
    `SDK ${ms(theirs.ms)}`,
    `${times(theirs.ms / cold.ms)} faster`,
  )
  report('The same, cached', ms(cached.ms), `SDK ${ms(theirs.ms)}`, `${times(theirs.ms / cached.ms)} faster`)
}

export async function read() {
  const home = longSession(100)
  const { id, key } = await onlyRow(home)
  const reads = [() => gangway(home, 'list', '--count'), () => gangway(home, 'show', key)]
  const [theirs, ours, shown] = await sideBySide(7, () => sdk(home, 'getSessionMessages', id), ...reads)
  const yardstick = `SDK ${ms(theirs.ms)}, ${mib(theirs.peak)}`
  report(
    'Read a 100 MB session',
    `${ms(ours.ms)}, ${mib(ours.peak)}`,
    yardstick,
    `${times(theirs.ms / ours.ms)} faster`,
  )
  report(
    'The same, and print it as JSON',
    `${ms(shown.ms)}, ${mib(shown.peak)}`,
    yardstick,
    `${times(theirs.ms / shown.ms)} faster`,
  )
}

/** OpenCode is left out: it imports the file itself, and that takes most of the time. */
export async function exporting() {
  const source = longSession(100)
  const { key, file } = await onlyRow(source)
  await withWorld(async (world) => {
    const { home, env } = world
    world.installAgent('codex')
    const project = world.folder('.claude/projects/-long')
    const exportTo = (target) => async () => {
      const result = await run(home, [GANGWAY, 'export', key, '--to', target, '--cwd', home, '--json'], { env })
      for (const made of ['.claude/projects', '.codex/sessions', '.gemini/tmp', '.pi/agent/sessions'])
        rmSync(join(home, made), { recursive: true, force: true })
      return result
    }
    const withSource = (work) => () => {
      mkdirSync(project, { recursive: true })
      symlinkSync(file, join(project, basename(file)))
      return work()
    }
    // With the same made-up keys to redact as the exports have.
    const reading = () => run(source, [GANGWAY, 'list', '--count', '--json'], { env: world.model.env })
    const targets = ['claude', 'codex', 'gemini', 'pi']
    const contenders = targets.map((target) => withSource(exportTo(target)))
    const [read, ...exports] = await sideBySide(7, reading, ...contenders)
    for (const [at, { ms: time, peak }] of exports.entries())
      report(
        `Export the 100 MB session to ${targets[at]}`,
        `${ms(time)}, ${mib(peak)}`,
        `its read ${ms(read.ms)}`,
        `${times(time / read.ms)} its time`,
      )
  })
}

/** API keys of the usual kinds. Every tenth secret is a short password, and some of those have escaped forms. */
function madeUpSecrets(count) {
  const kinds = [
    (hash) => `sk-${hash.digest('base64url')}`,
    (hash) => `ghp_${hash.digest('hex').slice(0, 36)}`,
    (hash) => hash.digest('base64').slice(0, 40),
  ]
  const password = (hash) => hash.digest('base64').slice(0, 10)
  const made = (at) => (at % 10 ? kinds[at % kinds.length] : password)(createHash('sha256').update(`${at}`))
  return Object.fromEntries(Array.from({ length: count }, (_, at) => [`SERVICE_${at}_TOKEN`, made(at)]))
}

export async function redact() {
  const home = longSession(100)
  const readWith = (env) => () => run(home, [GANGWAY, 'list', '--count', '--json'], { env })
  const [plain, redacted] = await sideBySide(31, readWith({}), readWith(madeUpSecrets(100)))
  report(
    'Read a 100 MB session, redacting 100 secrets',
    ms(redacted.ms),
    `no secret ${ms(plain.ms)}`,
    `${times(redacted.ms / plain.ms)} its time`,
  )
}

export async function huge() {
  const homes = {
    'Read a 5 GB Claude file of mostly progress records': oneSession('progress', 5e9, { progress: 400 }),
    'Read a 2 GB Codex rollout': generated('rollout', (out, home) => codexThread(out, home, 2e9)),
  }
  for (const [name, home] of Object.entries(homes)) {
    const { file } = await onlyRow(home)
    const [theirs, ours] = await sideBySide(
      3,
      () => run(home, ['wc', '-l', file]),
      () => gangway(home, 'list', '--count'),
    )
    report(
      name,
      `${ms(ours.ms)}, ${mib(ours.peak)}`,
      `\`wc -l\` ${ms(theirs.ms)}`,
      `${times(ours.ms / theirs.ms)} its time`,
    )
  }
}

export async function search() {
  const home = manySessions(6000)
  // DSH ships ripgrep beside its own executable.
  const ripgrep = [`${realpathSync(join(ROOT, '.local/bin/dsh'))}-rg`, '-il', RARE_WORD, join(home, '.claude')]
  const [cold] = listings(home)
  await cold()
  const [theirs, ours] = await sideBySide(
    7,
    () => run(home, ripgrep, { env: { RIPGREP_CONFIG_PATH: '' } }),
    () => gangway(home, 'search', RARE_WORD),
  )
  report(
    'Search 1 GB for a rare word',
    ms(ours.ms),
    `ripgrep ${ms(theirs.ms)}`,
    `${times(ours.ms / theirs.ms)} its time`,
  )
}

export async function scale() {
  const [few, many] = [manySessions(2000), manySessions(20_000)]
  const pairs = {
    'List 20,000 sessions, no cache': [few, many].map((home) => listings(home)[0]),
    'List 20,000 sessions, cached': [few, many].map((home) => listings(home)[1]),
    'Search 20,000 sessions': [few, many].map((home) => () => gangway(home, 'search', RARE_WORD)),
    'Read a 1 GB session': [longSession(100), longSession(1000)].map((home) => () => gangway(home, 'list', '--count')),
  }
  for (const [name, pair] of Object.entries(pairs)) {
    const [usual, tenfold] = await sideBySide(3, ...pair)
    report(
      name,
      `${ms(tenfold.ms)}, ${mib(tenfold.peak)}`,
      `a tenth of it ${ms(usual.ms)}`,
      `${times(tenfold.ms / usual.ms)} its time`,
    )
  }
}
