// `make soak`: many Claude sessions at once in real DSH, with random Stops and kills.

import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { dialogue } from '../tests/support/model.mjs'
import { seeded } from '../tests/support/random.mjs'
import { eventually, World } from '../tests/support/world.mjs'
import { median, memoryOf, mib } from './measure.mjs'

const [SESSIONS, TURNS] = [20, Number(process.env.TURNS ?? 1000)]
/** The engine is killed only in the first part, so that the rest shows whether its memory grows. */
const LAST_ENGINE_KILL = 0.4 * TURNS

const world = await World.create()
const random = seeded(20)
const faults = { stop: 0, claude: 0, engine: 0 }
const [endings, memory] = [{}, []]
let begun = 0

const answer = (request) => {
  const [, tag] = dialogue(request)
    .findLast((line) => line.includes('Soak '))
    .match(/.*Soak (\S+)/s)
  world.model.requests.length = 0
  return { text: `Reply ${tag} ends.`, holdUntil: sleep(random.below(300)) }
}
world.model.script('Soak ', answer, answer)
world.model.script('with a tool', { tools: [['Bash', { command: 'echo soak' }]] }, answer, answer)

function kill(pid, kind) {
  try {
    process.kill(pid, 'SIGKILL')
    faults[kind] += 1
  } catch {
    // It had ended by itself.
  }
}

async function disturb(sessionId) {
  const chance = random.next()
  if (chance > 0.14) return
  await sleep(random.below(1500))
  const pids = world.dsh.claudePids()
  if (chance < 0.1) await world.dsh.rpc('session/cancel', { request: { sessionId } }).then(() => (faults.stop += 1))
  else if (chance < 0.13 && pids.length) kill(random.pick(pids), 'claude')
  else if (begun < LAST_ENGINE_KILL && world.dsh.enginePid()) kill(world.dsh.enginePid(), 'engine')
}

async function converse(sessionId) {
  while (begun < TURNS) {
    const tag = `t${++begun}`
    await world.dsh.prompt(sessionId, `Soak ${tag} ${random.next() < 0.3 ? 'with a tool' : ''}`)
    await disturb(sessionId)
    do await sleep(500)
    while ((await world.dsh.sessions()).find((it) => it.sessionId === sessionId).running)
    if (begun > 0.5 * TURNS) memory.push(memoryOf(world.dsh.enginePid(), 'VmRSS'))
  }
}

/** Every reply lies in the turn of the prompt that it answers, and a completed turn has one. */
function check(sessionId) {
  let [prompts, replies] = [[], []]
  for (const { type, data } of world.events(sessionId)) {
    const tags = (message, word) =>
      [...JSON.stringify(message.content).matchAll(new RegExp(`${word} (t\\d+) `, 'g'))].map((it) => it[1])
    if (type === 'user/message') prompts.push(...tags(data, 'Soak'))
    if (type === 'assistant/message') replies.push(...tags(data.message, 'Reply'))
    if (type !== 'turn/end') continue
    const ending = data.reason.error?.code ?? data.reason.kind
    endings[ending] = (endings[ending] ?? 0) + 1
    assert.ok(
      replies.every((tag) => prompts.includes(tag)),
      `${replies} answers ${prompts}`,
    )
    if (ending === 'completed') assert.equal(replies.at(-1), prompts.at(-1))
    ;[prompts, replies] = [[], []]
  }
}

const leftOver = () =>
  readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`HOME=${world.home}\0`)
    } catch {
      return false
    }
  })

try {
  await world.startDsh()
  const ids = []
  for (let n = 0; n < SESSIONS; n++) ids.push(await world.dsh.newSession(world.folder(`project-${n}`)))
  await Promise.all(ids.map(converse))
  for (const id of ids) assert.deepEqual(await world.ask(id, 'Soak t0 '), { kind: 'completed' })
  await world.reopen(...ids)
  ids.forEach(check)
  await world.dsh.stop()
  await eventually(() => leftOver().length === 0)
  const fifth = Math.ceil(memory.length / 5)
  const [early, late] = [median(memory.slice(0, fifth)), median(memory.slice(-fifth))]
  console.log({ faults, endings, engine: `${mib(early)} after half the turns, ${mib(late)} at the end` })
  assert.ok(late < early * 1.25, "the engine's memory grew")
} finally {
  await world.close()
}
