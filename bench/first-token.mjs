// From a follow-up prompt to its first token, with a model that answers at once.

import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { query } from '@anthropic-ai/claude-agent-sdk'
import { VERSION } from '../plugin/host/executable.js'
import { AGENTS } from '../tests/support/live-agents.mjs'
import { Peer } from '../tests/support/plugin-peer.mjs'
import { GANGWAY, ROOT, World } from '../tests/support/world.mjs'
import { BARE, exchanging } from './bare-agents.mjs'
import { lag, ms, report, sideBySide, times } from './measure.mjs'

const isToken = (frame) => frame.event?.delta?.type === 'text_delta'

/** `turn` calls its argument for each token. */
const firstToken = (turn) => async () => {
  await sleep(300)
  const start = performance.now()
  let taken
  await turn(() => {
    taken ??= performance.now() - start
  })
  return { ms: taken }
}

async function engineTurns(world, engine, mode) {
  const peer = new Peer(engine.stdout, engine.stdin, {
    'workspace/list': () => [],
    'models/announce': () => {},
    'dsh/loaded': () => {},
  })
  await peer.call('engine/start', { version: VERSION, dshHome: world.dshHome, config: null })
  const policy = { sandbox: 'workspace-write', approval: 'ask', plan: false }
  const step = {
    sessionId: 'bench',
    agent: mode,
    preset: mode,
    cwd: world.folder('shop'),
    model: 'default',
    policy,
    tools: [],
    steers: [],
    inherited: 0,
  }
  let [replay, seq] = [undefined, 0]
  return async (onToken) => {
    const message = { id: randomUUID(), source: { kind: 'user' }, content: [{ type: 'text', text: 'Again' }] }
    const log = { replay, recentFrom: seq, recent: [{ seq: seq++, type: 'prompt', message }] }
    const onItem = ({ chunk }) => {
      if (chunk?.type === 'text-delta') onToken()
      replay = chunk?.replayState?.response ?? replay
    }
    await peer.call('live/step', { ...step, ...log }, { onItem })
    await peer.call('live/turnEnded', { sessionId: step.sessionId, reason: 'completed' })
  }
}

function bareTurns(claude) {
  const exchange = exchanging(claude)
  return (onToken) =>
    exchange(
      { type: 'user', message: { role: 'user', content: 'Again' } },
      ({ type }) => type === 'result',
      (frame) => isToken(frame) && onToken(),
    )
}

function sdkTurns({ env, home: cwd }) {
  const options = { env, cwd, includePartialMessages: true, pathToClaudeCodeExecutable: `${ROOT}/.local/bin/claude` }
  return async (onToken) => {
    for await (const frame of query({ prompt: 'Again', options })) {
      if (isToken(frame)) onToken()
      options.resume = frame.session_id ?? options.resume
    }
  }
}

export async function token() {
  const world = await World.create({ install: false })
  const start = (program, args) =>
    spawn(program, args, { env: world.env, cwd: world.home, stdio: ['pipe', 'pipe', 'inherit'] })
  const streaming = [
    '--input-format=stream-json',
    '--output-format=stream-json',
    '--verbose',
    '--include-partial-messages',
  ]
  const children = [start(GANGWAY, ['engine']), start('claude', streaming)]
  const contenders = [await engineTurns(world, children[0], 'claude-code'), bareTurns(children[1]), sdkTurns(world)]
  const [ours, bare, fresh] = await sideBySide(15, ...contenders.map(firstToken))
  const name = 'First token of a follow-up turn, at the engine'
  report(name, ms(ours.ms), `SDK \`query()\` ${ms(fresh.ms)}`, `${times(fresh.ms / ours.ms)} sooner`)
  report('The same', ms(ours.ms), `a warm \`claude\` ${ms(bare.ms)}`, lag(ours.ms, bare.ms))
  await Promise.all(children.map((child) => child.stdin.end() && once(child, 'exit')))
  await world.close()
}

export async function agents() {
  for (const [source, { args, turns }] of Object.entries(BARE)) {
    const world = await World.create({ install: false, agents: [source] })
    const options = { env: world.env, cwd: world.folder('shop'), stdio: ['pipe', 'pipe', 'ignore'] }
    // Run the agent once first: two processes that set up a new home at the same time conflict.
    await world.must(source, AGENTS[source].turn('Hello'), { cwd: options.cwd })
    const children = [spawn(GANGWAY, ['engine'], options), spawn(source, args, options)]
    const contenders = [
      await engineTurns(world, children[0], AGENTS[source].mode),
      await turns(children[1], options.cwd),
    ]
    const [ours, bare] = await sideBySide(31, ...contenders.map(firstToken))
    const name = `First token of a follow-up turn of ${AGENTS[source].name}`
    report(name, ms(ours.ms), `driven bare ${ms(bare.ms)}`, lag(ours.ms, bare.ms))
    await Promise.all(children.map((child) => child.stdin.end() && once(child, 'exit')))
    await world.close()
  }
}
