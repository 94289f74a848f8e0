// Starting, importing, adopting and idling, in real DSH Web.

import assert from 'node:assert/strict'
import { statSync, symlinkSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { eventually, GANGWAY, ROOT, World } from '../tests/support/world.mjs'
import { claudeSession, Writer } from './generate.mjs'
import {
  idling,
  lag,
  medians,
  memoryOf,
  mib,
  ms,
  PROBE,
  report,
  run,
  sideBySide,
  timed,
  times,
  withWorld,
} from './measure.mjs'
import { longSession, onlyRow } from './stores.mjs'

const OTHER_AGENTS = ['codex', 'gemini', 'opencode', 'pi']

const importAndAdopt = () =>
  withWorld(async (world) => {
    // Turn the watch off, or Gangway would adopt the copies that the probe writes for comparison.
    world.configure({ watch: false, startupScan: false }, [PROBE])
    const out = new Writer(1)
    const keys = (count, size) =>
      Array.from(
        { length: count },
        (_, n) =>
          `claude:${claudeSession(out, world.home, out.skewed(size), { cwd: world.folder(`project-${n % 20}`), images: false })}`,
      )
    const dsh = await world.startDsh()
    const importAll = async (keys) => {
      const { imported, errors } = await world.import(keys)
      if (imported.length < keys.length) throw new Error(JSON.stringify(errors[0]))
      return imported.map((it) => it.sessionId)
    }
    for (let batch = 0; batch < 4; batch++) await importAll(keys(500, 5000))
    const batch = keys(500, 170_000)
    await sleep(5000)
    await dsh.json('/bench/stall', {})
    const ours = await timed(() => importAll(batch))
    const stall = await dsh.json('/bench/stall', {})
    await sleep(5000)
    const theirs = await dsh.json('/bench/copy', { ids: ours.result, suffix: '-copy' })

    await world.reconfigure()
    await sleep(5000)
    const adoption = await medians(async () => {
      const [cwd, known] = [world.folder('project-0'), world.members(`${world.home}/project-0`).length]
      const headless = world.must('dsh', ['headless', '--json', 'Hello'], { cwd })
      await eventually(() => world.members(cwd).length > known)
      const savedAt = statSync(`${world.dshHome}/storages/workspace.json`).mtimeMs
      await headless
      return { ms: savedAt - statSync(world.logs().get(world.members(cwd)[0])).birthtimeMs }
    })
    return { ours: ours.ms, stall, theirs: theirs.ms, theirStall: theirs.stall, adoption: adoption.ms }
  })

export async function importing() {
  const { ours, stall, theirs, theirStall, adoption } = await medians(importAndAdopt)
  report(
    'Import 500 sessions into a store of 2,000',
    ms(ours),
    `DSH alone ${ms(theirs)}`,
    `${times(ours / theirs)} its time`,
  )
  report("DSH's longest stall meanwhile", ms(stall), `DSH alone ${ms(theirStall)}`, '')
  report('Adopt a headless session into a store of 3,000, from its log appearing', ms(adoption), '', '')
}

export async function start() {
  const worlds = [await World.create({ agents: OTHER_AGENTS }), await World.create({ install: false })]
  const startOf = (world) => async () => {
    const dsh = await world.startDsh()
    await dsh.stop()
    return { ms: dsh.startMs }
  }
  const [ours, theirs] = await sideBySide(11, ...worlds.map(startOf))
  report(
    "DSH's start, with all agents installed",
    ms(ours.ms),
    `without Gangway ${ms(theirs.ms)}`,
    lag(ours.ms, theirs.ms),
  )
  await Promise.all(worlds.map((world) => world.close()))
}

const importLongSession = () =>
  withWorld(async (world) => {
    const [home, dsh] = [longSession(100), await world.startDsh()]
    const { key } = await onlyRow(home)
    symlinkSync(`${home}/.claude`, `${world.home}/.claude`)
    const { result, ms: taken } = await timed(() =>
      world.import(key, { with: 'dsh', workspace: { kind: 'new', cwd: world.home } }),
    )
    if (result.errors.length) throw new Error(result.errors[0].message)
    return { taken, peak: memoryOf(dsh.enginePid(), 'VmHWM') }
  })

export async function engine() {
  await withWorld(async (world) => {
    for (const agent of OTHER_AGENTS) world.installAgent(agent)
    await world.startDsh()
    report(
      'Idle engine, with all agents installed',
      await idling(async () => (await world.restartDsh()).enginePid()),
      '',
      '',
    )
  })
  const { taken, peak } = await medians(importLongSession)
  report('Import the 100 MB session', `${ms(taken)}, engine at ${mib(peak)}`, '', '')
}

export const limits = () =>
  withWorld(async (world) => {
    const home = longSession(1000)
    const { key } = await onlyRow(home)
    // The cap is for Gangway alone. The DSH that it starts lifts it again.
    const dsh = `#!/bin/sh\nulimit -S -d unlimited\nexec ${ROOT}/.local/bin/dsh "$@"\n`
    world.write('bin/dsh', dsh, { mode: 0o755 })
    const env = { ...world.env, CLAUDE_CONFIG_DIR: `${home}/.claude`, PATH: `${world.home}/bin:/usr/bin:/bin` }
    const capped = [
      'sh',
      '-c',
      `ulimit -S -d 262144; exec "$@"`,
      'sh',
      GANGWAY,
      'import',
      key,
      '--cwd',
      world.home,
      '--json',
    ]
    const refusal = await medians(async () => {
      const { output, ...figures } = await run(world.home, capped, { keepsOutput: true, statuses: [1], env })
      assert.equal(JSON.parse(output).errors[0].code, 'TOO_LARGE')
      return figures
    })
    report('Refuse a 1 GB session, with memory capped at 256 MiB', `${ms(refusal.ms)}, ${mib(refusal.peak)}`, '', '')
  })
