// Streams that break, processes that die or hang, and a state that is lost.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { closeSync, constants, existsSync, openSync, readdirSync, renameSync, rmSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { CodexSession } from '../support/agents.mjs'
import { claudeSessionOf, dialogue } from '../support/model.mjs'
import { PiSession } from '../support/pi.mjs'
import { gate, worldFor } from '../support/suite.mjs'
import { commandOf, eventually, isRunning } from '../support/world.mjs'

const COMPLETED = { kind: 'completed' }

test('a turn survives what goes wrong under it', async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.' })
  const { model, shop } = world
  const dsh = await world.startDsh()
  const sessions = []
  const fresh = async () => sessions[sessions.push(await dsh.newSession(shop)) - 1]
  const last = () => model.turns('claude').at(-1)
  const killClaude = () =>
    process.kill(
      dsh.claudePids().find((pid) => commandOf(pid).join().includes(claudeSessionOf(last()))),
      'SIGKILL',
    )
  async function streaming(sessionId, prompt, reply) {
    model.script(prompt, { text: 'So far so good', holdUntil: gate(), ...reply })
    await dsh.prompt(sessionId, prompt)
    await eventually(() => dialogue(last()).includes(`user: ${prompt}`))
    await sleep(700)
  }

  for (const [name, dead] of [
    ['a stream that broke off', { text: 'The dead half', breaksOff: true }],
    ['a response that Claude dropped', { text: 'The dead half', stopReason: 'tool_use' }],
  ])
    await t.test(`${name} leaves only the answer`, async () => {
      const [sessionId, replies] = [await fresh(), [dead]]
      model.script('Answer twice', () => replies.shift() ?? { text: 'The whole answer.' })
      assert.deepEqual(await world.ask(sessionId, 'Answer twice'), COMPLETED)
      assert.deepEqual(world.said(sessionId), ['user: Answer twice', 'assistant: The whole answer.'])
    })

  await t.test('a tool that the API runs itself gets a card, between the texts around it', async () => {
    const sessionId = await fresh()
    model.script('Take advice', { text: 'I will ask.', advice: 'Measure first.' })
    assert.deepEqual(await world.ask(sessionId, 'Take advice'), COMPLETED)
    assert.deepEqual(
      world.calls(sessionId).map(({ name, text, isError }) => [name, text, isError]),
      [['advisor', 'Measure first.', false]],
    )
    assert.deepEqual(
      world
        .events(sessionId, 'assistant/message')
        .map(({ data }) => data.message.content.map((it) => it.text ?? it.name)),
      [['I will ask.', 'advisor'], ['So advised.']],
    )
  })

  await t.test('a crash shows although a steer is waiting, and the steer arrives afterwards', async () => {
    const sessionId = await fresh()
    await streaming(sessionId, 'Crash under a steer')
    await dsh.prompt(sessionId, 'Steered', 'steer')
    await sleep(300)
    killClaude()
    assert.equal((await world.turnEnd(sessionId, 1)).error.code, 'CLAUDE_EXITED')
    assert.deepEqual(await world.ask(sessionId, 'Recovered'), COMPLETED)
    assert.deepEqual(
      dialogue(last()).filter((line) => line.startsWith('user')),
      ['user: Crash under a steer', 'user: Steered', 'user: Recovered'],
    )
  })

  await t.test('a command ends with the claude that started it, even if it ignores TERM', async () => {
    const sessionId = await fresh()
    await dsh.command(sessionId, '/permission danger-full-access')
    world.write('shop/churn.sh', "trap '' TERM; echo $$ > pid.new; mv pid.new pid; while :; do sleep 0.1; done")
    model.script('Churn', { tools: [['Bash', { command: 'bash churn.sh' }]] })
    const ending = world.ask(sessionId, 'Churn')
    const pid = await eventually(() => Number(world.read('shop/pid')))
    t.after(() => isRunning(pid) && process.kill(pid, 'SIGKILL'))
    killClaude()
    assert.equal((await ending).error.code, 'CLAUDE_EXITED')
    await eventually(() => !isRunning(pid), 10_000)
  })

  await t.test('a file that cannot be read at once holds up no other session', async () => {
    const [stuck, flowing, held] = [await fresh(), await fresh(), gate()]
    await world.ask(stuck, 'Warm up')
    await streaming(flowing, 'Flow on', { holdUntil: held })
    const config = `${world.home}/.claude.json`
    const saved = world.read(config)
    rmSync(config)
    spawnSync('mkfifo', [config])
    const ending = world.ask(stuck, 'Wait for the disk')
    await sleep(500)
    held.open()
    try {
      await eventually(async () => (await Promise.race([dsh.fetch('/session-adopt/status'), sleep(1000)]))?.ok, 5000)
    } finally {
      const writer = openSync(config, constants.O_RDWR)
      rmSync(config)
      world.write(config, saved)
      closeSync(writer)
    }
    assert.deepEqual([await world.turnEnd(flowing, 1), await ending], [COMPLETED, COMPLETED])
  })

  for (const [name, signal] of [
    ['is killed', 'SIGKILL'],
    ['hangs', 'SIGSTOP'],
  ])
    await t.test(`an engine that ${name} in mid-reply is replaced, and the text stays`, async () => {
      const [sessionId, engine, prompt] = [await fresh(), dsh.enginePid(), `Outlive ${signal}`]
      await streaming(sessionId, prompt)
      process.kill(engine, signal)
      t.after(() => isRunning(engine) && process.kill(engine, 'SIGKILL'))
      assert.equal((await world.turnEnd(sessionId, 1)).error.code, 'GANGWAY_ENGINE_DOWN')
      assert.equal(world.said(sessionId).at(-1), 'assistant: So far so good')
      assert.ok((await dsh.fetch('/session-import/sources')).ok)
      await eventually(() => !readdirSync(world.env.TMPDIR).some((name) => name.startsWith('gangway-')))
      model.script('Back again', { text: 'Back.' })
      assert.deepEqual(await world.ask(sessionId, 'Back again'), COMPLETED)
      assert.deepEqual(JSON.stringify(last().messages).match(/Outlive|Back again/g), ['Outlive', 'Back again'])
    })

  await t.test('a prompt that finds the engine hanging is answered by the next one', async () => {
    const [sessionId, engine] = [await fresh(), dsh.enginePid()]
    process.kill(engine, 'SIGSTOP')
    t.after(() => isRunning(engine) && process.kill(engine, 'SIGKILL'))
    assert.deepEqual(await world.ask(sessionId, 'Wake up'), COMPLETED)
  })

  await t.test(
    'a prompt that finds no engine able to start stays in the chat, and arrives once when it is sent again',
    async () => {
      const [sessionId, engine] = [await fresh(), dsh.enginePid()]
      const [executable] = commandOf(engine)
      renameSync(executable, `${executable}.away`)
      process.kill(engine, 'SIGKILL')
      const ending = await world.ask(sessionId, 'Unheard').finally(() => renameSync(`${executable}.away`, executable))
      assert.deepEqual([ending.error.code, world.prompts(sessionId)], ['GANGWAY_ENGINE_DOWN', ['Unheard']])
      assert.deepEqual(await world.ask(sessionId, 'Unheard'), COMPLETED)
      assert.deepEqual(JSON.stringify(last().messages).match(/Unheard/g), ['Unheard'])
    },
  )

  await t.test('every session reopens', () => world.reopen(...sessions))
})

test('with state.db deleted, links and imports come back from the logs', async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.' })
  const { shop } = world
  const began = await (await world.startDsh()).newSession(shop)
  await world.ask(began, 'Began in DSH')
  const claudeKey = `claude:${claudeSessionOf(world.model.turns('claude').at(-1))}`
  const [grown, current, copied] = [
    new PiSession(world, shop),
    new CodexSession(world, shop),
    new PiSession(world, shop),
  ].map((it) => it.turn('One', 'First').save())
  const ids = (await world.import([grown.key, current.key, copied.key])).imported.map((it) => it.sessionId)
  const [{ sessionId: copy }] = (await world.import(copied.key, { copy: true })).imported
  await world.dsh.stop()
  grown.turn('Two', 'Second').save()
  for (const name of readdirSync(`${world.dshHome}/gangway`).filter((it) => it.startsWith('state.db')))
    rmSync(`${world.dshHome}/gangway/${name}`)
  const rows = async () => {
    const { sessions } = await world.json('list', '--hidden')
    return [claudeKey, grown.key, current.key, copied.key]
      .map((key) => sessions.find((row) => row.key === key))
      .map((row) => [row.status, row.sessionId])
  }
  const expected = [
    ['imported', began],
    ['new-turns', ids[0]],
    ['imported', ids[1]],
    ['imported', copy],
  ]

  assert.deepEqual([await rows(), existsSync(`${world.dshHome}/gangway/state.db`)], [expected, false])
  await world.startDsh()
  assert.deepEqual(await rows(), expected)
  const { skipped, updated } = await world.import([claudeKey, grown.key])
  assert.deepEqual([skipped[0].sessionId, updated[0].sessionId, world.logs().size], [began, ids[0], 5])
  current.turn('Later', 'Indeed').save()
  assert.equal((await world.row(current.key)).status, 'new-turns')
  await world.ask(began, 'Still linked')
  assert.equal(`claude:${claudeSessionOf(world.model.turns('claude').at(-1))}`, claudeKey)
  await world.reopen(...world.logs().keys())
})
