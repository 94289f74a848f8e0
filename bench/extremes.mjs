// Conversations that are extreme in one way, each compared with one of a tenth of the size.

import { setTimeout as sleep } from 'node:timers/promises'
import { ClaudeSession, GeminiSession } from '../tests/support/agents.mjs'
import { PiSession } from '../tests/support/pi.mjs'
import { medians, memoryOf, mib, ms, PROBE, report, timed, times, withWorld } from './measure.mjs'

const range = (count) => Array.from({ length: count }, (_, n) => n)

/** Imports a conversation, and then gives it this many more turns. */
async function grown(world, cwd, turns, isOpen) {
  const session = new PiSession(world, cwd, Date.now() - 86_400_000).turn('First', 'Done.').save()
  const [{ sessionId }] = (await world.import(session.key)).imported
  if (isOpen) await world.dsh.commands(sessionId)
  for (const n of range(turns)) session.turn(`Task ${n}`, 'Done.')
  return session.save()
}

/** Each entry has the full size, and a function that writes such a conversation at a given size. */
const SHAPES = {
  'Import one response with 5,000 calls': [
    5000,
    (world, cwd, size) =>
      new ClaudeSession(world, cwd)
        .user('Go')
        .shell(...range(size).flatMap((n) => [`echo ${n}`, `${n}`]))
        .assistant('Done.')
        .save(),
  ],
  'Update a session by 20,000 turns': [20_000, (world, cwd, size) => grown(world, cwd, size, false)],
  'Update an open session by 1,000 turns': [1000, (world, cwd, size) => grown(world, cwd, size, true)],
  'Import a Gemini CLI file with 10,000 rewinds': [
    10_000,
    (world, cwd, size) => {
      const session = new GeminiSession(world, cwd, Date.now() - 86_400_000)
      for (const n of range(size)) {
        session.turn(`Task ${n}`, 'Done.').user('Never mind')
        session.records.push({ $rewindTo: session.records.at(-1).id })
      }
      return session.save()
    },
  ],
  'Import a 30 MB record of tiny values': [
    15_000_000,
    (world, cwd, size) =>
      new PiSession(world, cwd)
        .turn('Go', 'Going.')
        .tool('plot', { values: new Array(size).fill(0) }, 'Plotted.')
        .save(),
  ],
}

const importOf = (write, size) =>
  withWorld(async (world) => {
    world.configure({}, [PROBE])
    const dsh = await world.startDsh()
    // Warm up: DSH stalls once, at the first log that it writes, to load its file locking.
    await world.import(new PiSession(world, world.folder('other')).turn('Warm up', 'Done.').save().key)
    const { key } = await write(world, world.folder('project'), size)
    await sleep(3000)
    await dsh.json('/bench/stall', {})
    const { result, ms } = await timed(() => world.import(key))
    if (result.errors.length || result.skipped.length) throw new Error(JSON.stringify(result))
    return { ms, stall: await dsh.json('/bench/stall', {}), peak: memoryOf(dsh.enginePid(), 'VmHWM') }
  })

export async function extremes() {
  for (const [name, [size, write]] of Object.entries(SHAPES)) {
    const [tenth, whole] = [await medians(() => importOf(write, size / 10)), await medians(() => importOf(write, size))]
    const ours = `${ms(whole.ms)}, engine at ${mib(whole.peak)}, DSH's longest stall ${ms(whole.stall)}`
    report(name, ours, `a tenth of it ${ms(tenth.ms)}`, `${times(whole.ms / tenth.ms)} its time`)
  }
}
