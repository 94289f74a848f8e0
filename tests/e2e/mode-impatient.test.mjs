// A person who stops, steers, branches and changes their mind. Every message that the chat shows reaches Claude
// exactly once, every turn ends, and the picker names the model that answers.
import assert from 'node:assert/strict'
import { existsSync, renameSync, rmSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { openSession, see } from '../support/browser.mjs'
import { blocksIn, claudeSessionOf, dialogue } from '../support/model.mjs'
import { gate, pagesFor, worldFor } from '../support/suite.mjs'
import { eventually } from '../support/world.mjs'

const COMPLETED = { kind: 'completed' }

test('no prompt is lost or doubled', async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.' })
  const { model, shop } = world
  const wrapper =
    '#!/bin/sh\ncase "$*" in *--session-id*|*--resume*) while [ -e ~/slow ]; do sleep 0.05; done;; esac\nexec claude "$@"\n'
  world.configure({ claudeCodeExecutablePath: world.write('slow-claude', wrapper, { mode: 0o755 }) })
  world.write('.claude/skills/haggle/SKILL.md', '---\nname: haggle\ndescription: Haggles\n---\nOffer half.')
  await world.startDsh()
  const sessions = []
  const fresh = async () => sessions[sessions.push(await world.dsh.newSession(shop)) - 1]
  const last = () => model.turns('claude').at(-1)
  const heard = (...texts) => JSON.stringify(last().messages).match(new RegExp(texts.join('|'), 'g'))
  let sagas = 0
  /** Starts a reply that stays open until its gate is opened. */
  async function saga(sessionId, reply) {
    const [prompt, held] = [`Saga ${++sagas}.`, gate()]
    model.script(prompt, { text: 'Long ago', holdUntil: held, ...reply }, { text: 'Fine.' })
    await world.dsh.prompt(sessionId, prompt)
    await eventually(() => dialogue(last()).includes(`user: ${prompt}`))
    await sleep(300)
    return { prompt, held }
  }
  async function branchOf(sessionId) {
    const atSeq = world.events(sessionId, 'turn/end').at(-1).seq
    const branch = (await world.dsh.rpc('session/fork', { request: { sessionId, atSeq } })).sessionId
    await eventually(() => world.logs().has(branch))
    return sessions[sessions.push(branch) - 1]
  }

  await t.test('a steer that Stop cancelled arrives with the next prompt', async () => {
    const sessionId = await fresh()
    const { prompt } = await saga(sessionId)
    await world.dsh.prompt(sessionId, 'Steered', 'steer')
    await sleep(300)
    await world.stop(sessionId)
    const before = model.turns('claude').length
    assert.deepEqual(await world.ask(sessionId, 'Afterwards'), COMPLETED)
    assert.deepEqual(
      [heard(prompt, 'Steered', 'Afterwards'), model.turns('claude').length - before],
      [[prompt, 'Steered', 'Afterwards'], 1],
    )
    await world.dsh.stop()
    assert.equal(
      (await world.json('import', `claude:${claudeSessionOf(last())}`)).skipped[0].reason,
      'already-imported',
    )
    await world.startDsh()
  })

  await t.test('a steer that is removed never arrives, and one that is edited arrives as edited', async () => {
    const sessionId = await fresh()
    const { held } = await saga(sessionId)
    const queued = (text) =>
      eventually(() =>
        world
          .events(sessionId, 'agent/inbox/spliced')
          .flatMap(({ data }) => data.inserted)
          .find((it) => it.content[0].text === text),
      )
    for (const [text, action] of [
      ['Removed', { kind: 'remove' }],
      ['Drafted', { kind: 'edit', content: [{ type: 'text', text: 'Edited' }] }],
    ]) {
      await world.dsh.prompt(sessionId, text, 'steer')
      await world.dsh.rpc('session/updateQueue', { request: { sessionId, itemId: (await queued(text)).id, action } })
    }
    await sleep(300)
    held.open()
    assert.deepEqual(await world.turnEnd(sessionId, 1), COMPLETED)
    assert.deepEqual(heard('Removed', 'Drafted', 'Edited'), ['Edited'])
    assert.doesNotMatch(world.said(sessionId).join(), /already read/)
  })

  for (const [name, between] of [
    ['', () => {}],
    [', even after a restart', () => world.restartDsh()],
  ])
    await t.test(`a prompt that was stopped while claude started arrives with the next${name}`, async () => {
      const sessionId = await fresh()
      world.write('slow', '')
      await world.dsh.prompt(sessionId, 'Too early')
      await eventually(() => world.said(sessionId).length)
      await world.stop(sessionId)
      rmSync(`${world.home}/slow`)
      await between()
      await world.ask(sessionId, 'In time')
      assert.deepEqual(dialogue(last()), ['user: Too early', 'user: In time'])
      assert.deepEqual(world.said(sessionId), ['user: Too early', 'user: In time', 'assistant: Fine.'])
    })

  await t.test('a branch at a stopped reply has that turn, and none after it', async () => {
    const sessionId = await fresh()
    await world.ask(sessionId, 'Opening')
    const { prompt } = await saga(sessionId)
    await world.stop(sessionId)
    const branch = await branchOf(sessionId)
    await world.ask(sessionId, 'Only in the parent')
    await world.ask(branch, 'In the branch')
    assert.deepEqual(dialogue(last()), [
      'user: Opening',
      'assistant: Fine.',
      `user: ${prompt}`,
      'assistant: Long ago',
      'user: In the branch',
    ])
  })

  await t.test('so has a branch at a first reply that was stopped', async () => {
    const sessionId = await fresh()
    const { prompt } = await saga(sessionId)
    await world.stop(sessionId)
    model.script('In that branch', { text: 'Fine.' })
    await world.ask(await branchOf(sessionId), 'In that branch')
    assert.deepEqual(heard(prompt, 'Long ago', 'In that branch'), [prompt, 'Long ago', 'In that branch'])
  })

  await t.test('a mention of another session makes one request and one reply, in a steer too', async () => {
    const [other, sessionId] = [await fresh(), await fresh()]
    await world.ask(other, 'The password is swordfish')
    const mention = `@[notes](dsh-session:${Buffer.from(JSON.stringify(other)).toString('base64url')})`
    const before = model.turns('claude').length
    await world.ask(sessionId, `Summarise ${mention}`)
    assert.deepEqual([model.turns('claude').length - before, heard('swordfish').length > 0], [1, true])
    assert.deepEqual(world.said(sessionId), ['user: Summarise @notes', 'assistant: Fine.'])

    const steered = await fresh()
    const { held } = await saga(steered)
    await world.dsh.prompt(steered, `Compare ${mention}`, 'steer')
    held.open()
    await world.turnEnd(steered, 1)
    assert.deepEqual([heard('Compare @[^"]*'), heard('swordfish').length > 0], [['Compare @notes'], true])
  })

  await t.test('a skill runs with a file attached', async () => {
    const sessionId = await fresh()
    const file = await world.dsh.upload(sessionId, 'offer.txt', 'Ten florins')
    await world.ask(sessionId, [file, { type: 'text', text: '/haggle' }])
    assert.deepEqual(heard('Offer half', 'File \\\\"offer.txt').sort(), ['File \\"offer.txt', 'Offer half'])
  })

  await t.test('Stop leaves the background subagent of an earlier turn running', async () => {
    const [sessionId, helper] = [await fresh(), gate()]
    model.script('Count the crates', { text: 'Twelve crates', holdUntil: helper })
    model.script(
      'Send a helper',
      { tools: [['Agent', { description: 'Count', prompt: 'Count the crates' }]] },
      { text: 'Sent.' },
    )
    await world.ask(sessionId, 'Send a helper')
    await saga(sessionId)
    await world.stop(sessionId)
    model.script('Twelve crates', { text: 'The helper found twelve.' })
    helper.open()
    assert.deepEqual(await world.turnEnd(sessionId, 3), COMPLETED)
    assert.equal(world.said(sessionId).at(-1), 'assistant: The helper found twelve.')
  })

  await t.test('every session reopens', () => world.reopen(...sessions))
})

test('a call that Stop or a restart cut short is drawn as stopped', async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.' })
  const { model, shop } = world
  const dsh = await world.startDsh()
  const [stopped, restarted] = [await dsh.newSession(shop), await dsh.newSession(shop)]
  model.script('Wait a while', { tools: [['Bash', { command: 'touch started; tail -f /dev/null' }]] })
  await dsh.command(stopped, '/permission danger-full-access')
  await dsh.prompt(stopped, 'Wait a while')
  await eventually(() => existsSync(`${shop}/started`) && world.calls(stopped).length)
  await world.stop(stopped)

  const openPage = await pagesFor(t, world)
  let page = await openPage()
  model.script('Ask me first', { tools: [['Bash', { command: 'touch ../asked' }]] })
  await dsh.prompt(restarted, 'Ask me first')
  await openSession(page, /Ask me first/)
  await see(page, 'Allow once')
  await world.restartDsh()
  for (const sessionId of [stopped, restarted])
    assert.equal(world.calls(sessionId)[0].text, 'The call was stopped before it finished.')
  page = await openPage()
  await openSession(page, /Wait a while/)
  await page.getByRole('button', { name: 'Ran commands' }).click()
  await eventually(async () => /Bash Stopped/.test(await page.locator('body').ariaSnapshot()))

  const { sessionId: branch } = await world.dsh.rpc('session/fork', { request: { sessionId: stopped } })
  await eventually(() => world.logs().has(branch))
  await world.ask(branch, 'What happened?')
  assert.match(blocksIn(model.turns('claude').at(-1), 'tool_result')[0].content, /rejected/)
  await world.reopen(stopped, restarted, branch)
})

test('the picker names the model that answers', async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.' })
  const sessionId = await (await world.startDsh()).newSession(world.shop)
  const pick = (model) =>
    world.dsh.rpc('session/selectModel', { request: { sessionId, provider: 'claude-code', model } })
  const picked = () => world.events(sessionId, 'model/selection').at(-1).data
  async function answering() {
    assert.deepEqual(await world.ask(sessionId, 'Who is there?'), COMPLETED)
    const { model, output_config } = world.model.turns('claude').at(-1)
    return `${/claude-([a-z]+)/.exec(model)[1]} ${output_config.effort}`
  }

  await t.test('Default after another model and a restart', async () => {
    const original = await answering()
    await pick('haiku')
    assert.equal(await answering(), 'haiku medium')
    await world.restartDsh()
    await pick('default')
    assert.equal(await answering(), original)
  })

  await t.test("Default is the model of Claude's own settings", async () => {
    world.claudeSettings({ model: 'sonnet' })
    await world.restartDsh()
    assert.equal(await answering(), 'sonnet medium')
    await eventually(async () => /currently sonnet/.test((await world.models('claude-code'))[0].description))
  })

  await t.test("Claude's own /model and /effort move the picker", async () => {
    await world.ask(sessionId, '/model haiku')
    await world.ask(sessionId, '/effort low')
    assert.deepEqual(picked(), { provider: 'claude-code', model: 'haiku', reasoningEffort: 'low' })
    assert.equal(await answering(), 'haiku low')
    await world.restartDsh()
    assert.equal(await answering(), 'haiku low')
    assert.equal((await world.dsh.rpc('session/modelCatalog', {})).default.provider.startsWith('deepseek'), true)
  })

  await t.test('the context ring has the size that /context shows', async () => {
    const ring = () => world.events(sessionId, 'request/context').at(-1).data.contextWindow
    const afterTurn = ring()
    await world.ask(sessionId, '/context')
    const [, size, unit] = /Tokens:\*\* \S+ \/ ([\d.]+)([km])/.exec(world.said(sessionId).at(-1))
    assert.deepEqual([afterTurn, ring()], Array(2).fill(size * (unit === 'k' ? 1e3 : 1e6)))
    await world.reopen(sessionId)
  })
})

test('what Claude cannot use is refused in its own terms', async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.', env: { ANTHROPIC_API_KEY: '' } })
  const { model, shop } = world
  const sessionId = await (await world.startDsh()).newSession(shop)

  await t.test('a sign-in after a refused prompt needs no restart', async () => {
    assert.equal((await world.ask(sessionId, 'Signed out')).error.code, 'CLAUDE_SIGNED_OUT')
    world.claudeSettings({ env: { ANTHROPIC_API_KEY: 'made-up-later-key' } })
    assert.deepEqual(await world.ask(sessionId, 'Signed in'), COMPLETED)
    assert.equal(model.turns('claude').at(-1).headers['x-api-key'], 'made-up-later-key')
  })

  await t.test("DSH's working_directory tool, which would not move Claude, is not offered", () => {
    assert.ok(
      world.events(sessionId, 'request/header')[0].data.header.tools.some((it) => it.name === 'working_directory'),
    )
    assert.ok(
      !model
        .turns('claude')
        .at(-1)
        .tools.some((tool) => tool.name.includes('working_directory')),
    )
  })

  await t.test("HTTP 403 gives the server's reason", async () => {
    model.script('From afar', { status: 403, error: { type: 'permission_error', message: 'Your region is blocked' } })
    const { error } = await world.ask(sessionId, 'From afar')
    assert.equal(error.code, 'CLAUDE_FORBIDDEN')
    assert.match(error.message, /Your region is blocked/)
  })

  await t.test('a moved folder has its own code, and the session continues once it is back', async () => {
    model.script('Home again', { text: 'Welcome.' })
    renameSync(shop, `${shop}-moved`)
    assert.equal((await world.ask(sessionId, 'Anyone home?')).error.code, 'CLAUDE_FOLDER_GONE')
    renameSync(`${shop}-moved`, shop)
    assert.deepEqual(await world.ask(sessionId, 'Home again'), COMPLETED)
    await world.reopen(sessionId)
  })
})
