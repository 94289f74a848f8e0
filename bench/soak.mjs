// `make soak`: many sessions of all agents at once in real DSH, with random steers, Stops, branches, changes of agent, kills and restarts of DSH.

import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { AGENTS } from '../tests/support/live-agents.mjs'
import { seeded } from '../tests/support/random.mjs'
import { childrenOf, eventually, World } from '../tests/support/world.mjs'
import { median, memoryOf, mib } from './measure.mjs'

const [SESSIONS, TURNS] = [20, Number(process.env.TURNS ?? 1000)]
/** The engine is killed, and DSH restarted, only in the first part, so that the rest shows whether its memory grows. */
const LAST_ENGINE_KILL = 0.4 * TURNS

/** Gemini CLI and OpenCode take seconds to start, so they are picked less often. */
const PICKS = Object.entries({ dsh: 5, claude: 5, codex: 5, pi: 4, gemini: 1, opencode: 1 }).flatMap(([agent, times]) =>
  Array(times).fill(agent),
)

const world = await World.create({ agents: Object.keys(AGENTS), config: { agentMaxIdle: 8 } })
const random = seeded(20)
const faults = { steer: 0, stop: 0, branch: 0, change: 0, agent: 0, engine: 0, dsh: 0 }
const [endings, memory] = [{}, []]
/** What the model was last sent, by the tag of the prompt that it answered. Only final prompts are kept. */
const finalRequests = new Map()
const [current, ids] = [[], []]
let begun = 0

const tagsIn = (value, word) =>
  [...JSON.stringify(value).matchAll(new RegExp(`${word} ([tf]\\d+) `, 'g'))].map((it) => it[1])

const answer = (request) => {
  const tags = tagsIn(request.messages, 'Soak')
  if (request.tools?.length && tags.at(-1).startsWith('f')) finalRequests.set(tags.at(-1), tags)
  world.model.requests.length = 0
  return { text: `Reply ${tags.at(-1)} ends.`, holdUntil: sleep(random.below(300)) }
}
world.model.script('Soak ', ...Array(9).fill(answer))
const call = (request) => {
  const shell = AGENTS[request.client]?.shell('echo soak') ?? ['bash', { command: 'echo soak', description: 'Say it' }]
  return request.tools?.length ? { tools: [shell] } : answer(request)
}
world.model.script('with a tool', call, ...Array(9).fill(answer))

function kill(pid, kind) {
  try {
    process.kill(pid, 'SIGKILL')
    faults[kind] += 1
  } catch {
    // It had ended by itself.
  }
}

async function disturb(sessionId) {
  if (random.next() < 0.15) {
    await sleep(random.below(700))
    await world.pick(sessionId, random.pick(PICKS))
    faults.change += 1
  }
  if (random.next() < 0.15) {
    await sleep(random.below(700))
    await world.dsh.prompt(sessionId, `Soak t${++begun} as a steer`, 'steer')
    faults.steer += 1
  }
  const chance = random.next()
  if (chance > 0.14) return
  await sleep(random.below(1500))
  const pids = childrenOf(world.dsh.enginePid())
  if (chance < 0.1) await world.dsh.rpc('session/cancel', { request: { sessionId } }).then(() => (faults.stop += 1))
  else if (chance < 0.13 && pids.length) kill(random.pick(pids), 'agent')
  else if (begun < LAST_ENGINE_KILL && world.dsh.enginePid()) kill(world.dsh.enginePid(), 'engine')
}

async function untilIdle(sessionId) {
  do await sleep(500)
  while ((await world.dsh.sessions()).find((it) => it.sessionId === sessionId).running)
}

/** Continues in `current[slot]`, which a branch replaces, until `limit` prompts have been sent in all. */
async function converse(slot, limit) {
  while (begun < limit) {
    const sessionId = current[slot]
    await world.dsh.prompt(sessionId, `Soak t${++begun} ${random.next() < 0.3 ? 'with a tool' : ''}`)
    await disturb(sessionId)
    await untilIdle(sessionId)
    if (begun > 0.5 * TURNS) memory.push(memoryOf(world.dsh.enginePid(), 'VmRSS'))
    if (random.next() > 0.03) continue
    const atSeq = random.pick(world.events(sessionId, 'turn/end').slice(-3))?.seq
    if (!atSeq) continue
    current[slot] = (await world.dsh.rpc('session/fork', { request: { sessionId, atSeq } })).sessionId
    ids.push(current[slot])
    faults.branch += 1
  }
}

/** Restarts DSH in mid-turn once `limit` prompts have been sent. Requests that this cuts off are not repeated. */
async function restartAfter(limit, signal) {
  const conversations = Promise.allSettled(current.map((_, slot) => converse(slot, limit)))
  await eventually(() => begun >= limit, 3_600_000)
  await world.dsh.stop(signal)
  await conversations
  await world.startDsh()
  faults.dsh += 1
}

/**
 * Every reply follows the prompt that it answers, a completed turn answers its last prompt, and the model has
 * been sent each prompt that the chat shows, once and in order.
 */
function check(sessionId, index) {
  const [shown, story] = [[], []]
  let turn = { prompts: [], replies: [] }
  for (const { type, data } of world.events(sessionId)) {
    if (type === 'user/message') turn.prompts.push(...tagsIn(data.content, 'Soak'))
    if (type === 'assistant/message') turn.replies.push(...tagsIn(data.message.content, 'Reply'))
    if (type === 'request/header') story.push(`to ${data.header?.config?.provider}`)
    if (type !== 'turn/end') continue
    const ending = data.reason.error?.code ?? data.reason.kind
    endings[ending] = (endings[ending] ?? 0) + 1
    story.push(`${turn.prompts}: ${ending}`)
    assert.ok(
      turn.replies.every((tag) => turn.prompts.includes(tag)),
      `${turn.replies} answers ${turn.prompts}`,
    )
    if (ending === 'completed') assert.equal(turn.replies.at(-1), turn.prompts.at(-1))
    // A prompt that was refused with one of these errors need not reach the model: the user must send it again.
    if (!/START_FAILED|SESSION_BUSY|WRONG_MODE/.test(ending)) shown.push(...turn.prompts)
    turn = { prompts: [], replies: [] }
  }
  assert.deepEqual(
    finalRequests.get(`f${index}`).filter((tag) => shown.includes(tag)),
    shown,
    `${sessionId} went so:\n${story.join('\n')}`,
  )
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
  for (let n = 0; n < SESSIONS; n++) {
    current.push(await world.dsh.newSession(world.folder(`project-${n}`), AGENTS[PICKS.at(-1 - n)]?.mode ?? 'standard'))
    await world.dsh.command(current[n], '/permission danger-full-access')
  }
  ids.push(...current)
  await restartAfter(LAST_ENGINE_KILL / 2, 'SIGTERM')
  await restartAfter(LAST_ENGINE_KILL, 'SIGKILL')
  await Promise.all(current.map((_, slot) => converse(slot, TURNS)))
  for (const [index, id] of ids.entries()) {
    await world.dsh.prompt(id, `Soak f${index} `)
    await eventually(() => world.prompts(id).at(-1) === `Soak f${index} `)
    await untilIdle(id)
    assert.deepEqual(world.events(id, 'turn/end').at(-1).data.reason, { kind: 'completed' })
  }
  await world.reopen(...ids)
  ids.forEach(check)
  assert.deepEqual(world.model.complaints, [])
  await world.dsh.stop()
  await eventually(() => leftOver().length === 0)
  assert.deepEqual(
    readdirSync(world.env.TMPDIR).filter((name) => name.startsWith('gangway-')),
    [],
  )
  const fifth = Math.ceil(memory.length / 5)
  const [early, late] = [median(memory.slice(0, fifth)), median(memory.slice(-fifth))]
  console.log({ faults, endings, engine: `${mib(early)} after half the turns, ${mib(late)} at the end` })
  assert.ok(late < early * 1.25, "the engine's memory grew")
} finally {
  await world.close()
}
