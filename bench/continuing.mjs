// Changing agent and following the terminal, in real DSH Web.

import { randomUUID } from 'node:crypto'
import { appendFileSync, readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { eventually } from '../tests/support/world.mjs'
import { claudeSession, Writer } from './generate.mjs'
import { idling, median, ms, PROBE, report, times, withWorld } from './measure.mjs'

const ROUNDS = 7

async function startWithProbe(world) {
  world.configure({ watch: false, startupScan: false }, [PROBE])
  const dsh = await world.startDsh()
  /** Resolves when the session has ended this many turns. */
  return (sessionId, turns) => dsh.json('/bench/turns', { sessionId, turns })
}

export const change = () =>
  withWorld(async (world) => {
    const untilTurn = await startWithProbe(world)
    const sessionId = await world.dsh.newSession(world.folder('shop'))
    let [turns, askedAt] = [0, 0]
    world.model.script('Prompt', ({ tools }) => {
      if (tools?.length) askedAt ||= performance.now()
      world.model.requests.length = 0
      return { text: 'A short answer.' }
    })
    async function turn() {
      const start = performance.now()
      askedAt = 0
      await world.dsh.prompt(sessionId, `Prompt ${++turns}`)
      await untilTurn(sessionId, turns)
      return askedAt - start
    }
    /** Grows the session, with a change of agent every tenth turn, and then times changes in both directions. */
    async function at(size) {
      while (turns < size) {
        if (turns % 10 === 0) await world.pick(sessionId, turns % 20 ? 'dsh' : 'claude')
        await turn()
      }
      const taken = { claude: [], dsh: [], atOnce: [] }
      for (let round = 0; round < ROUNDS; round++)
        for (const isAtOnce of [false, true])
          for (const agent of ['claude', 'dsh']) {
            await sleep(500)
            await world.pick(sessionId, agent)
            // DSH saves each pick as its default, which keeps it busy for less time than typing a prompt takes.
            if (!isAtOnce) await sleep(1000)
            taken[isAtOnce ? 'atOnce' : agent].push(await turn())
          }
      return Object.fromEntries(Object.entries(taken).map(([name, values]) => [name, median(values)]))
    }
    const [small, large] = [await at(100), await at(1000)]
    for (const [name, work] of [
      ['dsh', "Change to DSH's agent after 1,000 turns and 100 changes, until its request"],
      ['claude', 'The same, to Claude Code'],
      ['atOnce', 'Either, prompted in the same instant as the pick'],
    ])
      report(
        work,
        ms(large[name]),
        `after 100 turns ${ms(small[name])}`,
        `${times(large[name] / small[name])} its time`,
      )
  })

export const follow = () =>
  withWorld(async (world) => {
    const untilTurn = await startWithProbe(world)
    const [out, cwd] = [new Writer(1), world.folder('shop')]
    async function delay(size) {
      const id = claudeSession(out, world.home, size, { cwd, images: false })
      const [{ sessionId }] = (await world.import(`claude:${id}`)).imported
      await world.dsh.rpc('commands/list', { agentId: sessionId })
      const projects = `${world.home}/.claude/projects`
      const path = `${projects}/${readdirSync(projects)[0]}/${id}.jsonl`
      const records = readFileSync(path, 'utf8').trimEnd().split('\n').slice(-20).map(JSON.parse)
      let [{ uuid: leaf }, turns] = [records.findLast((it) => it.uuid), await untilTurn(sessionId, 0)]
      const line = (type, message) => {
        const envelope = { parentUuid: leaf, type, uuid: randomUUID(), timestamp: new Date().toISOString(), cwd }
        leaf = envelope.uuid
        return `${JSON.stringify({ ...envelope, message: { role: type, ...message } })}\n`
      }
      const delays = []
      for (let round = 0; round < ROUNDS; round++) {
        await sleep(1500)
        const start = performance.now()
        const reply = { id: randomUUID(), content: [{ type: 'text', text: 'Done.' }], stop_reason: 'end_turn' }
        appendFileSync(path, line('user', { content: 'In the terminal' }) + line('assistant', reply))
        await untilTurn(sessionId, ++turns)
        delays.push(performance.now() - start)
      }
      return median(delays)
    }
    const [small, large] = [await delay(170_000), await delay(100e6)]
    report("A terminal's turn reaches an open session", ms(small), '', '')
    report('The same, in a 100 MB transcript', ms(large), `170 KB ${ms(small)}`, `${times(large / small)} its time`)
  })

export const idle = () =>
  withWorld(async (world) => {
    const out = new Writer(1)
    await world.startDsh()
    for (let batch = 0; batch < 4; batch++) {
      const folder = (n) => ({ cwd: world.folder(`project-${n % 20}`), images: false })
      await world.import(
        Array.from({ length: 500 }, (_, n) => `claude:${claudeSession(out, world.home, 5000, folder(n))}`),
      )
    }
    const usage = await idling(async () => {
      const dsh = await world.restartDsh()
      await eventually(async () => (await dsh.json('/session-adopt/status')).lastSummary, 120_000)
      return dsh.enginePid()
    })
    report('Idle, following 2,000 conversations', usage, '', '')
  })
