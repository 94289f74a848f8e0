// Sessions stay current with the terminal by themselves.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { ClaudeSession, CodexSession, GeminiSession, OpenCodeSession } from '../support/agents.mjs'
import { button, openSession, see } from '../support/browser.mjs'
import { claudeSessionOf, count, dialogue } from '../support/model.mjs'
import { PiSession } from '../support/pi.mjs'
import { gate, pagesFor, testPlugin, worldFor } from '../support/suite.mjs'
import { eventually } from '../support/world.mjs'

/** Longer than the follower takes to act. */
const settle = () => sleep(2000)

async function setUp(t, config) {
  const world = await worldFor(t, { fallback: 'Fine.', config })
  await (await world.startDsh()).workspace(world.shop)
  const last = (client = 'claude') => world.model.turns(client).at(-1)
  return {
    world,
    last,
    has: (sessionId, prompts) => eventually(() => !assert.deepEqual(world.prompts(sessionId), prompts)),
    /** A session that has had one turn in DSH, and a way to make the next in a terminal. */
    async linked(prompt) {
      const sessionId = await world.dsh.newSession(world.shop)
      await world.ask(sessionId, prompt)
      const thread = claudeSessionOf(last())
      const terminal = (prompt, ...args) => world.claude(world.shop, prompt, '--resume', thread, ...args)
      return { sessionId, thread, terminal, key: `claude:${thread}` }
    },
  }
}

test("a terminal's turns come into the linked session", async (t) => {
  const { world, last, has, linked } = await setUp(t)
  const { model, shop } = world
  const openPage = await pagesFor(t, world)

  await t.test('in order, while it is on screen, with their calls, and never back to the thread', async () => {
    const { sessionId, terminal, key } = await linked('One')
    const page = await openPage()
    await openSession(page, /One/)
    model.script('Two', { tools: [['Bash', { command: 'echo second' }]] }, { text: 'From the terminal.' })
    await terminal('Two')
    await see(page, 'From the terminal.')
    await world.ask(sessionId, 'Three')
    await terminal('Four')
    await has(sessionId, ['One', 'Two', 'Three', 'Four'])
    await world.ask(sessionId, 'Five')
    assert.deepEqual(
      [dialogue(last()).filter((it) => it.startsWith('user')).length, world.calls(sessionId)[0].text.trim()],
      [5, 'second'],
    )
    assert.equal((await world.import(key)).skipped[0].reason, 'already-imported')
  })

  await t.test("DSH's agent gets them too, and Claude only what it lacks", async () => {
    const { sessionId, terminal } = await linked('Claude first')
    await world.pick(sessionId, 'dsh')
    await world.ask(sessionId, 'DSH second')
    await terminal('Terminal third')
    await has(sessionId, ['Claude first', 'DSH second', 'Terminal third'])
    await world.ask(sessionId, 'DSH fourth')
    assert.equal(count(last('deepseek'), 'Terminal third'), 1)
    await world.pick(sessionId, 'claude')
    await world.ask(sessionId, 'Claude fifth')
    await terminal('Terminal sixth')
    await eventually(() => world.prompts(sessionId).length === 6)
    assert.deepEqual(
      ['Claude first', 'DSH second', 'Terminal third', 'DSH fourth'].map((text) => count(last(), text)),
      [1, 1, 1, 1],
    )
  })

  await t.test('one that is made during a turn of DSH comes before the queued prompt', async () => {
    const [{ sessionId, terminal }, held] = [await linked('Start'), gate()]
    await world.pick(sessionId, 'dsh')
    model.script('Slow DSH', { text: 'Slowly', holdUntil: held })
    await world.dsh.prompt(sessionId, 'Slow DSH')
    await world.dsh.prompt(sessionId, 'Queued')
    await terminal('Between')
    await settle()
    held.open()
    await has(sessionId, ['Start', 'Slow DSH', 'Between', 'Queued'])
  })

  await t.test('half a turn waits, unless its terminal is gone when the next prompt comes', async () => {
    const { sessionId, thread } = await linked('Whole')
    const stuck = { text: 'Never done', holdUntil: gate() }
    model.script('Half', { text: 'Looking', tools: [['Bash', { command: 'echo half' }]] }, stuck)
    const child = spawn('claude', ['-p', 'Half', '--resume', thread], { cwd: shop, env: world.env, stdio: 'ignore' })
    t.after(() => child.kill('SIGKILL'))
    await eventually(() => count(last(), 'tool_result'))
    await settle()
    assert.deepEqual(world.prompts(sessionId), ['Whole'])
    child.kill('SIGKILL')
    await once(child, 'exit')
    model.script('After it', { text: 'Here.' })
    assert.deepEqual(await world.ask(sessionId, 'After it'), { kind: 'completed' })
    assert.deepEqual([world.prompts(sessionId), count(last(), 'echo half')], [['Whole', 'Half', 'After it'], 1])
  })

  await t.test('a compaction and a failed turn come too', async () => {
    const { sessionId, terminal, thread } = await linked('Before')
    await terminal('Grown')
    await terminal('/compact')
    await terminal('After')
    await eventually(() => world.prompts(sessionId).includes('After'))
    model.script('Refused', { status: 400, error: { type: 'invalid_request_error', message: 'No' } })
    await world.run('claude', ['-p', 'Refused', '--resume', thread], { cwd: shop })
    await eventually(() => world.events(sessionId, 'turn/end').at(-1).data.reason.kind === 'error')
    assert.equal(world.events(sessionId, 'compaction/summary').length, 1)
    await world.pick(sessionId, 'dsh')
    model.script('DSH reads', { text: 'Read.' })
    assert.deepEqual(
      [await world.ask(sessionId, 'DSH reads'), count(last('deepseek'), 'After')],
      [{ kind: 'completed' }, 1],
    )
  })

  await t.test('the latest rename wins, on either side', async () => {
    const { sessionId, terminal } = await linked('Unnamed')
    const title = () => world.events(sessionId, 'session/title').at(-1).data.title
    await terminal('/rename From the terminal')
    await eventually(() => title() === 'From the terminal')
    await world.dsh.rpc('session/rename', { request: { sessionId, title: 'From DSH' } })
    await terminal('Named')
    await eventually(() => world.prompts(sessionId).includes('Named'))
    assert.equal(title(), 'From DSH')
    await world.ask(sessionId, '/rename From the mode')
    await eventually(() => title() === 'From the mode')
  })

  await t.test('an archived session is left alone, and catches up with its next prompt', async () => {
    const { sessionId, terminal } = await linked('Kept')
    await world.dsh.rpc('workspace/archiveSession', { request: { sessionId } })
    await terminal('While archived')
    await settle()
    assert.deepEqual(world.prompts(sessionId), ['Kept'])
    await world.dsh.rpc('workspace/unarchiveSession', { request: { sessionId } })
    await world.ask(sessionId, 'Back')
    assert.deepEqual(world.prompts(sessionId), ['Kept', 'While archived', 'Back'])
  })

  await t.test('a rewind is told once, and the copy takes the thread over', async () => {
    const { sessionId, thread, terminal, key } = await linked('Root')
    await world.ask(sessionId, 'Regretted')
    const root = world.events(sessionId, 'assistant/message')[0].data.message.source.replayState.response
    await terminal('Instead', '--resume-session-at', root.lastMessageUuid)
    await terminal('And more')
    const page = await openPage()
    await openSession(page, /Root/)
    await see(page, 'was rewound in Claude Code')
    await button(page, 'Open them in a copy').click()
    await see(page, 'Instead')
    const { sessionId: copy, with: agent } = await world.row(key, '--hidden')
    await terminal('Followed')
    await has(copy, ['Root', 'Instead', 'And more', 'Followed'])
    assert.deepEqual([agent, world.notices(sessionId).length], ['claude', 1])
    await world.ask(sessionId, 'The old one')
    assert.notEqual(claudeSessionOf(last()), thread)
    assert.deepEqual([count(last(), 'Regretted'), count(last(), 'Instead')], [1, 0])
  })

  await t.test('so is the rewind of a turn that came while the thread was behind', async () => {
    const { sessionId, terminal } = await linked('Base')
    await world.pick(sessionId, 'dsh')
    await world.ask(sessionId, 'By DSH')
    await terminal('Regret')
    await has(sessionId, ['Base', 'By DSH', 'Regret'])
    const root = world.events(sessionId, 'assistant/message')[0].data.message.source.replayState.response
    await terminal('Rather', '--resume-session-at', root.lastMessageUuid)
    await eventually(() => world.notices(sessionId).at(-1).isRewound)
    assert.deepEqual(world.prompts(sessionId), ['Base', 'By DSH', 'Regret'])
  })

  await t.test("a turn that crosses one of DSH's is reported", async () => {
    const [{ sessionId, terminal }, held] = [await linked('Alone'), gate()]
    model.script('Crossed', { text: 'Slowly', holdUntil: held })
    model.script('Crossing', { text: 'Quickly' })
    await world.dsh.prompt(sessionId, 'Crossed')
    await eventually(() => count(last(), 'Crossed'))
    await terminal('Crossing')
    held.open()
    await world.turnEnd(sessionId, 2)
    assert.match(world.said(sessionId).join(), /Another Claude Code answered in this conversation/)
  })

  await t.test('a steer and a Stop while many turns come in lose neither', async () => {
    const session = new ClaudeSession(world, shop).turn('Turn 0', 'Yes').save()
    const [{ sessionId }] = (await world.import(session.key)).imported
    const expected = Array.from({ length: 150 }, (_, n) => `Turn ${n}`)
    for (const prompt of expected.slice(1)) session.turn(prompt, 'Yes')
    session.save()
    await eventually(() => world.prompts(sessionId).length > 1)
    await world.dsh.prompt(sessionId, 'Impatient', 'steer')
    await world.dsh.rpc('session/cancel', { request: { sessionId } })
    await eventually(() => world.prompts(sessionId).length >= expected.length)
    await world.dsh.prompt(sessionId, 'Patient')
    await has(sessionId, [...expected, 'Impatient', 'Patient'])
    assert.deepEqual(await world.turnEnd(sessionId, world.events(sessionId, 'turn/start').length), {
      kind: 'completed',
    })
  })

  /** A session whose prompt has just begun to take in the many turns that came while it was archived. */
  async function promptWaiting(prompt) {
    const session = new ClaudeSession(world, shop).turn('Turn 0', 'Yes').save()
    const [{ sessionId }] = (await world.import(session.key)).imported
    const expected = Array.from({ length: 80 }, (_, n) => `Turn ${n}`)
    await world.dsh.rpc('workspace/archiveSession', { request: { sessionId } })
    for (const prompt of expected.slice(1)) session.turn(prompt, 'Yes')
    session.save()
    await settle()
    await world.dsh.rpc('workspace/unarchiveSession', { request: { sessionId } })
    await world.dsh.prompt(sessionId, prompt)
    await eventually(() => world.prompts(sessionId).length > 1)
    return { sessionId, expected }
  }

  await t.test('a prompt that waits behind them is answered last, though the engine dies', async () => {
    const engine = world.dsh.enginePid()
    const { sessionId, expected } = await promptWaiting('Waiting')
    process.kill(engine, 'SIGKILL')
    await has(sessionId, [...expected, 'Waiting'])
    await eventually(() => world.said(sessionId).at(-1) === 'assistant: Fine.')
  })

  await t.test('and is not left in the queue when the plugin reloads', async () => {
    const { sessionId, expected } = await promptWaiting('Reloaded')
    await world.reconfigure({ maxCandidates: 7 })
    await eventually(() => !assert.deepEqual(world.prompts(sessionId).toSorted(), [...expected, 'Reloaded'].toSorted()))
  })

  await t.test('while the folder is gone they still come, and a prompt fails once with the reason', async () => {
    const cwd = world.folder('brief')
    const session = new ClaudeSession(world, cwd).turn('Here', 'Yes').save()
    const [{ sessionId }] = (await world.import(session.key)).imported
    await world.dsh.commands(sessionId)
    rmSync(cwd, { recursive: true })
    session.turn('Elsewhere', 'Yes').save()
    await has(sessionId, ['Here', 'Elsewhere'])
    assert.match((await world.ask(sessionId, 'Anyone?')).error.message, /choose its new place/)
    assert.equal(world.events(sessionId, 'turn/end').filter(({ data }) => data.reason.kind === 'error').length, 1)
  })

  await t.test('what was said while DSH was off is there after its start', async () => {
    const [{ sessionId, terminal }, hurried] = [await linked('Evening'), await linked('Early')]
    await world.dsh.stop()
    assert.doesNotMatch(world.output, /DSH_GONE/)
    world.configure(undefined, [{ insert: [testPlugin(world, 'slow-modes')] }])
    await terminal('Night')
    await hurried.terminal('Late')
    await world.startDsh()
    await world.ask(hurried.sessionId, 'At once')
    assert.deepEqual(world.prompts(hurried.sessionId), ['Early', 'Late', 'At once'])
    await has(sessionId, ['Evening', 'Night'])
    // Had its log been written while it was closed, DSH would have refused a prompt meanwhile.
    assert.ok((await world.dsh.sessions()).find((it) => it.sessionId === sessionId).agentAvailable)
    await world.reopen(...world.logs().keys())
  })

  await t.test('an import that is being written is not taken for a thread that is ahead', async () => {
    const folder = world.folder('batch')
    const keys = Array.from(
      { length: 30 },
      (_, n) => new ClaudeSession(world, folder).turn(`Task ${n}`, 'Done.').save().key,
    )
    await world.import(keys)
    const isOpen = (await world.dsh.sessions()).filter((it) => it.cwd === folder).map((it) => it.agentAvailable)
    assert.deepEqual(isOpen, new Array(30).fill(false))
  })
})

test('with `follow: off` only an import adds turns, and never waits for a restart', async (t) => {
  const { world, has, linked } = await setUp(t, { follow: 'off' })
  const { sessionId, terminal, key } = await linked('One')
  await terminal('Two')
  await settle()
  assert.deepEqual([world.prompts(sessionId), (await world.row(key)).status], [['One'], 'new-turns'])

  await t.test('from the command line, into an open session', async () => {
    const [{ pending, messages }] = (await world.json('import', key)).updated
    assert.deepEqual([pending, messages, world.prompts(sessionId)], [undefined, 2, ['One', 'Two']])
  })

  await t.test('into a running session, once its turn ends', async () => {
    const held = gate()
    await world.pick(sessionId, 'dsh')
    world.model.script('Three', { text: 'Slowly', holdUntil: held })
    await world.dsh.prompt(sessionId, 'Three')
    await terminal('Four')
    assert.equal((await world.import(key)).updated[0].pending, true)
    held.open()
    await has(sessionId, ['One', 'Two', 'Three', 'Four'])
  })

  await t.test('`/clear`, and a crash in mid-turn, leave no turns to import', async () => {
    const { sessionId, key } = await linked('Cleared')
    await world.ask(sessionId, '/clear')
    world.model.script('Cut short', { tools: [['Bash', { command: 'echo a' }]] }, { text: 'So', holdUntil: gate() })
    await world.dsh.prompt(sessionId, 'Cut short')
    await eventually(() => world.calls(sessionId)[0]?.text)
    await world.dsh.stop('SIGKILL')
    assert.equal((await world.json('import', key)).skipped[0].sessionId, sessionId)
    assert.equal((await world.json('resume', key)).sessionId, sessionId)
    const { sessions } = await world.json('list', '--hidden')
    assert.deepEqual(
      sessions.filter((row) => row.status === 'new-turns'),
      [],
    )
  })
})

test('`follow: all` and `autoImport`', async (t) => {
  const { world, has } = await setUp(t, { follow: 'all', autoImport: 'workspaces' })
  const { shop } = world
  const sessionOf = async ({ key }) =>
    eventually(async () => (await world.row(key))?.status === 'imported' && world.row(key))
  const old = new PiSession(world, shop).turn('Last month', 'Yes').save()
  const outside = new PiSession(world, world.folder('elsewhere'), Date.now()).turn('No Workspace', 'Yes').save()

  for (const Agent of [ClaudeSession, CodexSession, GeminiSession, OpenCodeSession, PiSession])
    await t.test(`a new ${Agent.name} is imported and followed, in whole turns`, async () => {
      const session = new Agent(world, shop, Date.now()).turn('One', 'First').save()
      const { sessionId } = await sessionOf(session)
      session.turn('Two', 'Second').user('Three').shell('ls', 'a').save()
      await has(sessionId, ['One', 'Two'])
      session.assistant('Third').save()
      await has(sessionId, ['One', 'Two', 'Three'])
      assert.ok(world.members(shop).includes(sessionId))
    })

  await t.test('older ones, those outside a Workspace, and half a first turn are not', async () => {
    const half = new PiSession(world, shop, Date.now()).user('Only asked').save()
    await settle()
    for (const { key } of [old, outside, half]) assert.equal((await world.row(key)).status, 'ready')
  })

  await t.test('nor one that the person archived or deleted', async () => {
    const [archived, deleted] = [1, 2].map(() => new PiSession(world, shop, Date.now()).turn('One', 'First').save())
    const [{ sessionId }, gone] = [await sessionOf(archived), await sessionOf(deleted)]
    await eventually(() => world.members(shop).includes(sessionId))
    await world.dsh.rpc('workspace/archiveSession', { request: { sessionId } })
    rmSync(dirname(world.logs().get(gone.sessionId)), { recursive: true })
    const logs = world.logs().size
    for (const session of [archived, deleted]) session.turn('Two', 'Second').save()
    await settle()
    assert.deepEqual([world.prompts(sessionId), world.logs().size], [['One'], logs])
  })

  await t.test(
    'an engine that dies while turns come in leaves the rest to the next, and no model is asked',
    async () => {
      const session = new PiSession(world, shop, Date.now()).turn('Turn 0', 'Yes').save()
      const { sessionId } = await sessionOf(session)
      const expected = Array.from({ length: 60 }, (_, n) => `Turn ${n}`)
      for (const prompt of expected.slice(1)) session.turn(prompt, 'Yes')
      const engine = world.dsh.enginePid()
      session.save()
      await eventually(() => world.prompts(sessionId).length > 1)
      process.kill(engine, 'SIGKILL')
      await has(sessionId, expected)
      assert.deepEqual([world.model.turns('deepseek').length, world.events(sessionId, 'turn/start').length], [0, 60])
    },
  )

  await t.test('once a linked session is undone, the other session follows again', async () => {
    const session = new ClaudeSession(world, shop).turn('One', 'First').save()
    const [{ sessionId }] = (await world.import(session.key, { with: 'dsh' })).imported
    const { batch } = await world.import(session.key, { with: 'claude' })
    await world.dsh.json('/session-import/undo', { batch })
    session.turn('Two', 'Second').save()
    await has(sessionId, ['One', 'Two'])
  })

  await t.test('where both went on, the session says so once', async () => {
    const session = new CodexSession(world, shop, Date.now()).turn('Shared', 'Yes').save()
    const { sessionId } = await sessionOf(session)
    await world.ask(sessionId, 'In DSH')
    session.turn('In Codex', 'Yes').save()
    await eventually(() => world.notices(sessionId).length)
    session.turn('In Codex again', 'Yes').save()
    await settle()
    await world.ask(sessionId, 'In DSH again')
    assert.deepEqual(world.notices(sessionId), [
      { kind: 'diverged', agent: 'Codex', key: session.key, isRewound: false },
    ])
    await world.reopen(...world.logs().keys())
  })
})
