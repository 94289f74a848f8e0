// Importing, adopting and idling, in real DSH Web.

import { statSync, symlinkSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { eventually, GANGWAY, ROOT } from '../tests/support/world.mjs'
import { claudeSession, Writer } from './generate.mjs'
import { idling, median, memoryOf, mib, ms, report, run, timed, times, withWorld } from './measure.mjs'
import { longSession, onlyRow } from './stores.mjs'

export const importing = () =>
  withWorld(async (world) => {
    // The watch would take the yardstick's copies for outside sessions.
    world.configure({ watch: false, startupScan: false }, [
      { insert: [{ id: 'probe', name: `${ROOT}/bench/probe-plugin.mjs` }] },
    ])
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
    report(
      'Import 500 sessions into a store of 2,000',
      ms(ours.ms),
      `DSH alone ${ms(theirs.ms)}`,
      `${times(ours.ms / theirs.ms)} its time`,
    )
    report("DSH's longest stall meanwhile", ms(stall), `DSH alone ${ms(theirs.stall)}`, '')

    await world.reconfigure()
    await sleep(5000)
    const delays = []
    for (let round = 0; round < 5; round++) {
      const [cwd, known] = [world.folder('project-0'), world.members(`${world.home}/project-0`).length]
      const headless = world.must('dsh', ['headless', '--json', 'Hello'], { cwd })
      await eventually(() => world.members(cwd).length > known)
      delays.push(Date.now() - statSync(world.logs().get(world.members(cwd)[0])).birthtimeMs)
      await headless
    }
    report('Adopt a headless session into a store of 3,000, from its log appearing', ms(median(delays)), '', '')
  })

export const engine = () =>
  withWorld(async (world) => {
    const pid = (await world.startDsh()).enginePid()
    report('Idle engine', await idling(pid), '', '')

    const home = longSession(100)
    const { key } = await onlyRow(home)
    symlinkSync(`${home}/.claude`, `${world.home}/.claude`)
    const { result, ms: taken } = await timed(() =>
      world.import(key, { with: 'dsh', workspace: { kind: 'new', cwd: world.home } }),
    )
    if (result.errors.length) throw new Error(result.errors[0].message)
    report('Import the 100 MB session', `${ms(taken)}, engine at ${mib(memoryOf(pid, 'VmHWM'))}`, '', '')
  })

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
    const refusal = await run(world.home, capped, { keepsOutput: true, statuses: [1], env })
    report(
      'Refuse a 1 GB session, with memory capped at 256 MiB',
      `${ms(refusal.ms)}, ${mib(refusal.peak)}`,
      '',
      `\`${JSON.parse(refusal.output).errors[0].code}\``,
    )
  })
