import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { test } from 'node:test'
import { appears, chooseClaudeMode, openSession, see, send, showWork } from '../support/browser.mjs'
import { blocksIn, claudeSessionOf, dialogue } from '../support/model.mjs'
import { gate, pagesFor, worldFor } from '../support/suite.mjs'
import { eventually, isRunning } from '../support/world.mjs'

test('a conversation with Claude Code, from the menu to a restart', async (t) => {
  const world = await worldFor(t, { env: { DEEPSEEK_API_KEY: '' } })
  const { model, shop } = world
  const cart = world.write('shop/cart.js', 'export const vat = 0.19\n')
  await (await world.startDsh()).workspace(shop)
  const openPage = await pagesFor(t, world)
  let page = await openPage()
  await chooseClaudeMode(page)
  const [{ sessionId }] = await world.dsh.sessions()

  await t.test('thinking and text show while they stream', async () => {
    const held = gate()
    model.script('Say hello', { thinking: 'A greeting is due.', text: 'Hello, first half', holdUntil: held })
    await send(page, 'Say hello')
    await see(page, 'A greeting is due.')
    await see(page, 'Hello, first half')
    held.open()
    assert.deepEqual(await world.turnEnd(sessionId, 1), { kind: 'completed' })
  })
  const warm = world.dsh.claudePids()

  await t.test("calls become DSH's own cards", async () => {
    model.script(
      'Raise the tax',
      {
        tools: [
          ['Bash', { command: 'ls', description: 'List the files' }],
          ['Read', { file_path: cart }],
        ],
      },
      { tools: [['Edit', { file_path: cart, old_string: '0.19', new_string: '0.21' }]] },
      { tools: [['Write', { file_path: `${shop}/notes.md`, content: 'Raised.\n' }]] },
      {
        tools: [
          ['Grep', { pattern: 'vat', output_mode: 'content' }],
          ['Glob', { pattern: '*.js' }],
        ],
      },
      { tools: [['ToolSearch', { query: 'select:WebFetch' }]] },
      { text: 'The tax is 21% now.' },
    )
    await send(page, 'Raise the tax')
    await see(page, 'The tax is 21% now.')
    await world.turnEnd(sessionId, 2)
    const calls = world.calls(sessionId)
    assert.deepEqual(
      calls.map((call) => call.name),
      ['bash', 'read', 'edit', 'write', 'grep', 'glob', 'ToolSearch'],
    )
    assert.deepEqual(
      calls.filter((call) => call.isError),
      [],
    )
    assert.deepEqual(calls[1].meta.lines, [{ number: 1, text: 'export const vat = 0.19' }])
    assert.equal(calls[4].meta.files[0].matches[0].line, 'export const vat = 0.21')
    assert.deepEqual(calls[5].meta.paths, ['cart.js'])
    assert.equal(world.read(cart), 'export const vat = 0.21\n')
    await showWork(page)
    await appears(page.getByRole('button', { name: /^Edit cart\.js.*\+1 -1/ }))
  })

  await t.test('Reject stops a call, and Allow once runs it', async () => {
    const touch = (name) => ({ tools: [['Bash', { command: `node -v; : > ../${name}` }]] })
    model.script('Leave a mark', touch('rejected'), touch('allowed'), { text: 'One mark is left.' })
    await send(page, 'Leave a mark')
    await appears(page.getByRole('group', { name: 'Approval details' }).getByText('../rejected').first())
    await page.getByRole('button', { name: 'Reject', exact: true }).click()
    await appears(page.getByRole('group', { name: 'Approval details' }).getByText('../allowed').first())
    await page.getByRole('button', { name: 'Allow once' }).click()
    await see(page, 'One mark is left.')
    assert.deepEqual(
      ['rejected', 'allowed'].map((name) => existsSync(`${world.home}/${name}`)),
      [false, true],
    )
    assert.match(blocksIn(model.turns('claude').at(-1), 'tool_result').at(-2).content, /did not approve/)
  })

  await t.test('Stop interrupts, and the next prompt gets its own answer', async () => {
    model.script('Tell a saga', { text: 'It began long ago', holdUntil: gate() })
    model.script('Be brief', { text: 'It ended.' })
    await send(page, 'Tell a saga')
    await see(page, 'It began long ago')
    await page.getByRole('button', { name: /^Stop/ }).click()
    assert.equal((await world.turnEnd(sessionId, 4)).kind, 'aborted')
    await send(page, 'Be brief')
    await world.turnEnd(sessionId, 5)
    assert.deepEqual(world.said(sessionId).slice(-3), [
      'assistant: It began long ago',
      'user: Be brief',
      'assistant: It ended.',
    ])
    assert.equal(warm.length, 1)
    assert.deepEqual(world.dsh.claudePids(), warm)
  })

  await t.test('after a restart it reopens, and goes on in the same Claude session', async () => {
    const engine = world.dsh.enginePid()
    await world.restartDsh()
    assert.deepEqual([engine, ...warm].filter(isRunning), [])
    page = await openPage()
    await openSession(page, /Say hello/)
    await see(page, 'The tax is 21% now.')
    model.script('Still there?', { text: 'Still here.' })
    await send(page, 'Still there?')
    await see(page, 'Still here.')
    const heard = dialogue(model.turns('claude').at(-1))
    assert.deepEqual(
      [heard[0], heard[1], heard.at(-1)],
      ['user: Say hello', 'assistant: Hello, first half', 'user: Still there?'],
    )
    assert.equal(new Set(model.turns('claude').map(claudeSessionOf)).size, 1)
    assert.ok(claudeSessionOf(model.turns('claude')[0]))
    assert.deepEqual(
      model.requests.filter((request) => request.client !== 'claude'),
      [],
    )
  })
})

test('when something is broken, the prompt is refused and reaches no other provider', async (t) => {
  const world = await worldFor(t, { config: { claudeCommand: 'no-such-claude' }, fallback: 'Fine.' })
  const dsh = await world.startDsh()
  const sessionId = await dsh.newSession(world.shop)

  await t.test('claude is missing', async () => {
    const { error } = await world.ask(sessionId, 'Anyone there?')
    assert.equal(error.code, 'CLAUDE_NOT_FOUND')
    assert.match(error.message, /no-such-claude.*Install it/)
  })

  await t.test('claude is signed out', async () => {
    const path = world.write('signed-out', '#!/bin/sh\nunset ANTHROPIC_API_KEY\nexec claude "$@"\n', { mode: 0o755 })
    await world.reconfigure({ claudeCodeExecutablePath: path })
    await eventually(async () => (await dsh.fetch('/session-import/sources')).ok)
    const { error } = await world.ask(sessionId, 'Anyone there?')
    assert.equal(error.code, 'CLAUDE_SIGNED_OUT')
    assert.match(error.message, /claude auth login/)
  })

  await t.test('the engine dies in mid-turn, and comes back', async () => {
    await world.reconfigure({})
    await eventually(async () => (await dsh.fetch('/session-import/sources')).ok)
    world.model.script('Hold on', { text: 'Holding', holdUntil: gate() })
    const ending = world.ask(sessionId, 'Hold on')
    await eventually(() => world.model.turns('claude').length)
    const [claude] = dsh.claudePids()
    process.kill(dsh.enginePid(), 'SIGKILL')
    assert.equal((await ending).error.code, 'GANGWAY_ENGINE_DOWN')
    await eventually(() => !isRunning(claude) && dsh.enginePid())
    world.model.script('Back again?', { text: 'Back.' })
    assert.deepEqual(await world.ask(sessionId, 'Back again?'), { kind: 'completed' })
  })

  await t.test('the plugin fails to load', async () => {
    await world.unloadPlugin({ maxMessages: 'many' })
    await assert.rejects(async () => assert.deepEqual(await world.ask(sessionId, 'And now?'), { kind: 'completed' }))
    await world.restartDsh()
    await eventually(() => /`maxMessages` is invalid/.test(world.dsh.output))
    await assert.rejects(world.dsh.prompt(sessionId, 'And now?'), /Unknown agent preset/)
  })

  await t.test('killing DSH leaves no process, and the session reopens', async () => {
    await world.dsh.stop()
    world.configure()
    await world.startDsh()
    world.model.script('Once more', { text: 'Gladly.' })
    assert.deepEqual(await world.ask(sessionId, 'Once more'), { kind: 'completed' })
    const processes = [world.dsh.enginePid(), ...world.dsh.claudePids()]
    await world.dsh.stop('SIGKILL')
    await eventually(() => !processes.some(isRunning))
    assert.deepEqual(
      world.model.requests.filter((request) => request.client !== 'claude'),
      [],
    )
  })
})
