// Times and peak memory of processes, on Linux.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { ROOT, World } from '../tests/support/world.mjs'

/** The patch row that loads probe-plugin.mjs into DSH. */
export const PROBE = { insert: [{ id: 'probe', name: `${ROOT}/bench/probe-plugin.mjs` }] }

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

/** In MiB: `VmRSS` now, or `VmHWM` at its peak. 0 once the process has ended. */
export function memoryOf(pid, field) {
  try {
    return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024
  } catch {
    return 0
  }
}

/** A process's memory and CPU time over 20 idle seconds, after 15 to settle. `start` starts it and returns its id. */
export async function idling(start) {
  const { memory, cpu } = await medians(async () => usageOf(await start()))
  return `${mib(memory)}, ${cpu} ms of CPU in 20 s`
}

async function usageOf(pid) {
  const ticks = () =>
    readFileSync(`/proc/${pid}/stat`, 'utf8')
      .split(' ')
      .slice(13, 15)
      .reduce((sum, it) => sum + Number(it), 0)
  // The engine gives back unused memory once, ten seconds after its last work.
  await sleep(15_000)
  const before = ticks()
  await sleep(20_000)
  return { memory: memoryOf(pid, 'VmRSS'), cpu: 10 * (ticks() - before) }
}

export async function timed(work) {
  const start = performance.now()
  return { result: await work(), ms: performance.now() - start }
}

/** The CPU time of the processes that `work` starts and waits for, with their own children, in ms. */
export async function cpuOf(work) {
  const spent = () => {
    const [user, system] = readFileSync('/proc/self/stat', 'utf8').split(' ').slice(15, 17)
    return 10 * (Number(user) + Number(system))
  }
  const before = spent()
  await work()
  return spent() - before
}

export async function withWorld(work) {
  const world = await World.create()
  try {
    return await work(world)
  } finally {
    await world.close()
  }
}

/** Runs a program with nothing in its environment but `home`. */
export async function run(home, [program, ...args], { keepsOutput = false, statuses = [0], env } = {}) {
  const start = performance.now()
  const child = spawn(program, args, {
    env: { HOME: home, PATH: '/usr/bin:/bin', ...env },
    stdio: ['ignore', keepsOutput ? 'pipe' : 'ignore', 'inherit'],
  })
  let peak = 0
  const sampling = setInterval(() => {
    peak = Math.max(peak, memoryOf(child.pid, 'VmHWM'))
  }, 10)
  const [[status], output] = await Promise.all([once(child, 'exit'), keepsOutput && text(child.stdout)])
  clearInterval(sampling)
  if (!statuses.includes(status)) throw new Error(`${program} ${args.join(' ')} ended with ${status}`)
  return { ms: performance.now() - start, peak, output }
}

/** Runs the contenders in turn, after one round that warms the page cache. Gives medians of time, and peaks. */
export async function sideBySide(rounds, ...contenders) {
  const results = contenders.map(() => [])
  for (let round = 0; round <= rounds; round++)
    for (const [at, contender] of contenders.entries()) results[at].push(await contender())
  return results.map(([, ...runs]) => ({
    ms: median(runs.map((it) => it.ms)),
    peak: Math.max(...runs.map((it) => it.peak ?? 0)),
  }))
}

/** For work that is too slow for many rounds and warms its own caches: the median of each figure over three rounds. */
export async function medians(measure) {
  const rounds = [await measure(), await measure(), await measure()]
  return Object.fromEntries(Object.keys(rounds[0]).map((name) => [name, median(rounds.map((it) => it[name]))]))
}

export const ms = (value) =>
  value < 1000 ? `${value.toFixed(value < 20 ? 1 : 0)} ms` : `${(value / 1000).toFixed(2)} s`
/** How much later or sooner a time is than its yardstick's. */
export const lag = (ours, theirs) => `${ms(Math.abs(ours - theirs))} ${ours < theirs ? 'sooner' : 'later'}`
export const mib = (value) => `${value.toFixed(0)} MiB`
export const times = (ratio) => `${ratio.toFixed(ratio < 3 ? 2 : 1)}×`

export const report = (...cells) => console.log(`| ${cells.join(' | ')} |`)
