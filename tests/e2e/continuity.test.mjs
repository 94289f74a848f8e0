// A conversation goes on with either agent, stays current, goes back to the terminal, and can be found.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ClaudeSession, CodexSession, GeminiSession, OpenCodeSession } from '../support/agents.mjs'
import { appears, button, openDialog, openSession, rowOf, see, send } from '../support/browser.mjs'
import { claudeSessionOf, dialogue } from '../support/model.mjs'
import { PiSession } from '../support/pi.mjs'
import { pagesFor, worldFor } from '../support/suite.mjs'
import { eventually } from '../support/world.mjs'

const AGENTS = [ClaudeSession, CodexSession, GeminiSession, OpenCodeSession, PiSession]
const lastRequest = (world, client = 'claude') => world.model.turns(client).at(-1)

test('any conversation is handed over to Claude Code', async (t) => {
  const world = await worldFor(t, { fallback: 'Taken over.' })
  const { shop } = world
  world.write('shop/private.txt', 'the private body')
  const codex = new CodexSession(world, shop)
    .user('/clear and read @private.txt')
    .shell('ls', 'cart.js')
    .assistant('Listed.')
    .save()
  await (await world.startDsh()).workspace(shop)
  const openPage = await pagesFor(t, world)
  let page = await openPage()
  let sessionId

  await t.test('the first prompt gives it the history once, as a record that does nothing', async () => {
    const dialog = await openDialog(page, 'This Workspace')
    await dialog.getByText('Claude Code', { exact: true }).click()
    await button(dialog, 'Import 1').click()
    await button(dialog, 'Open').click()
    await see(page, 'Listed.')
    await send(page, 'Carry on')
    await see(page, 'Taken over.')
    const [history, prompt, ...rest] = dialogue(lastRequest(world))
    assert.match(
      history,
      /^user: <past-transcript>[\s\S]*\/clear and read @private.txt[\s\S]*Called bash[\s\S]*cart.js[\s\S]*Listed.[\s\S]*<\/past-transcript>$/,
    )
    assert.deepEqual(
      [prompt, rest, JSON.stringify(lastRequest(world)).includes('the private body')],
      ['user: Carry on', [], false],
    )

    sessionId = (await world.row(codex.key)).sessionId
    await world.reopen(sessionId)
    await world.ask(sessionId, 'And on')
    assert.deepEqual(dialogue(lastRequest(world)), [history, prompt, 'assistant: Taken over.', 'user: And on'])
  })

  for (const Agent of AGENTS.slice(2))
    await t.test(`a long ${Agent.name} is cut to the window, from the command line`, async () => {
      const session = new Agent(world, shop)
      for (let n = 1; n <= 60; n++) session.turn(`Prompt ${n}.`, 'word '.repeat(5000))
      const [{ sessionId }] = (await world.json('import', session.save().key, '--with', 'claude')).imported
      assert.deepEqual(await world.ask(sessionId, 'Carry on'), { kind: 'completed' })
      const [history] = dialogue(lastRequest(world))
      assert.match(history, /Prompt 1\.[\s\S]*Earlier turns are left out[\s\S]*Prompt 60\./)
      assert.deepEqual([history.includes('Prompt 2.'), world.prompts(sessionId).length], [false, 61])
    })

  await t.test('once Claude has deleted its session, the person chooses who goes on', async () => {
    const gone = claudeSessionOf(world.model.turns('claude')[0])
    world.deleteTranscript(gone)
    await world.restartDsh()
    assert.match((await world.ask(sessionId, 'Are you there?')).error.message, /\/handover claude/)
    assert.equal((await world.json('import', `claude:${gone}`)).errors[0].code, 'CLAUDE_SESSION_GONE')
    assert.match(
      (await world.json('doctor')).checks.find((check) => check.name === 'link').message,
      new RegExp(`import claude:${gone} --with`),
    )

    page = await openPage()
    const dialog = await openDialog(page)
    await see(dialog, 'Already imported')
    assert.equal(await dialog.getByText(/has deleted/).count(), 0)
    assert.deepEqual((await world.dsh.json('/session-import/scan', {})).stranded, [
      { key: `claude:${gone}`, sessionId },
    ])
    assert.equal((await world.import(`claude:${gone}`, { with: 'claude' })).updated[0].sessionId, sessionId)
    assert.deepEqual(await world.ask(sessionId, 'A new Claude'), { kind: 'completed' })
    assert.notEqual(claudeSessionOf(lastRequest(world)), gone)
    assert.match(
      dialogue(lastRequest(world)).join('|'),
      /^user: <past-transcript>[\s\S]*Listed[\s\S]*And on[^|]*\|user: A new Claude$/,
    )
  })

  await t.test('`/handover` does the same in the session, under a process that is still warm', async () => {
    const command = async (line) => (await world.dsh.command(sessionId, line)).result
    assert.match((await command('/handover claude')).text, /still has this conversation.*\nCLAUDE_SESSION_PRESENT$/)
    const gone = claudeSessionOf(lastRequest(world))
    world.deleteTranscript(gone)
    assert.equal((await command('/handover claude')).kind, 'success')
    await world.ask(sessionId, 'A third Claude')
    assert.notEqual(claudeSessionOf(lastRequest(world)), gone)
    assert.match(dialogue(lastRequest(world))[0], /A new Claude/)
  })

  await t.test("DSH's agent can take over too, and then nothing is left to choose", async () => {
    const gone = claudeSessionOf(lastRequest(world))
    world.deleteTranscript(gone)
    const [withDsh] = (await world.json('import', `claude:${gone}`, '--with', 'dsh')).imported
    await world.ask(withDsh.sessionId, 'DSH, go on')
    assert.deepEqual(dialogue(lastRequest(world, 'deepseek')).slice(1, 5), [
      'assistant: Listed.',
      'user: Carry on',
      'assistant: Taken over.',
      'user: And on',
    ])

    assert.deepEqual((await world.dsh.json('/session-import/scan', {})).stranded, [])
    assert.equal((await world.import(`claude:${gone}`, { with: 'dsh' })).skipped[0].sessionId, withDsh.sessionId)
    await world.reopen(...world.logs().keys())
  })
})

test('an import stays current', async (t) => {
  const world = await worldFor(t, { fallback: 'From DSH.' })
  const { shop } = world
  await (await world.startDsh()).workspace(shop)
  const imported = async (session, options) =>
    (await world.import(session.save().key, { with: 'dsh', ...options })).imported[0].sessionId

  for (const Agent of AGENTS)
    await t.test(`${Agent.name}: only the new turns are added`, async () => {
      const session = new Agent(world, shop).user('One').shell('ls', 'a').assistant('First')
      const sessionId = await imported(session)
      session.user('Two').shell('pwd', 'b').assistant('Second').save()
      assert.equal((await world.row(session.key)).status, 'new-turns')
      const { updated } = await world.import(session.key)
      assert.deepEqual([updated[0].sessionId, updated[0].messages], [sessionId, 4])
      assert.deepEqual(world.said(sessionId), ['user: One', 'assistant: First', 'user: Two', 'assistant: Second'])
      assert.equal((await world.row(session.save().key)).status, 'imported')
      assert.equal((await world.import(session.key)).skipped[0].reason, 'already-imported')
    })

  await t.test('what an import in mid-turn lacked is added, once', async () => {
    const session = new ClaudeSession(world, shop)
      .user('Build')
      .shell('make', 'built', 'make test', 'passed')
      .assistant('Done')
    const later = session.records.splice(2)
    const sessionId = await imported(session)
    session.records.push(...later)
    await world.import(session.save().key)
    await world.import(session.turn('Two', 'Second').save().key)
    assert.deepEqual(
      world.calls(sessionId).map((call) => call.input.command),
      ['make', 'make test'],
    )
    await world.ask(sessionId, 'Three')
    const request = JSON.stringify(lastRequest(world, 'deepseek').messages)
    assert.deepEqual(
      ['built', 'passed', 'Done', 'Second'].map((text) => request.split(`"${text}"`).length - 1),
      [1, 1, 1, 1],
    )
  })

  await t.test('what `--last` left out stays out, and DSH Web lists the new time', async () => {
    const session = new PiSession(world, shop).turn('One', 'First').turn('Two', 'Second').save()
    const [{ sessionId }] = (await world.json('import', session.key, '--last', '1')).imported
    await world.json('import', session.turn('Three', 'Third').save().key)
    assert.deepEqual(world.prompts(sessionId), ['Two', 'Three'])
    await eventually(
      async () =>
        (await world.dsh.sessions()).find((it) => it.sessionId === sessionId).updatedAt === session.time - 1000,
    )
  })

  const open = new PiSession(world, shop).turn('Open one', 'First')
  const openId = await imported(open)

  await t.test('a session that is open in DSH gets them at once', async () => {
    await world.reopen(openId)
    const [updated] = (await world.json('import', open.turn('Two', 'Second').save().key)).updated
    assert.deepEqual([updated.sessionId, world.prompts(openId)], [openId, ['Open one', 'Two']])
    await world.ask(openId, 'Three')
    assert.deepEqual(dialogue(lastRequest(world, 'deepseek')).slice(2, 5), [
      'user: Two',
      'assistant: Second',
      'user: Three',
    ])
  })

  await t.test('if both went on, nothing changes and the dialog offers a copy', async () => {
    open.turn('Four', 'Fourth').save()
    const page = await (await pagesFor(t, world))()
    const dialog = await openDialog(page, 'This Workspace')
    await dialog.getByRole('searchbox').fill('Open one')
    await see(dialog, 'Has new turns')
    await button(dialog, 'Import 1').click()
    await see(dialog, 'Continued in both')
    await button(dialog, 'Import a copy').click()
    await see(rowOf(dialog, 'Open one'), /^Imported$/)
    assert.deepEqual(world.prompts(openId), ['Open one', 'Two', 'Three'])
    assert.deepEqual(world.prompts((await world.row(open.key)).sessionId), ['Open one', 'Two', 'Four'])
  })

  await t.test('so does a source that was rewound below what was imported', async () => {
    const session = new PiSession(world, shop).turn('One', 'First').turn('Two', 'Second')
    const sessionId = await imported(session)
    session.rewindTo('r1').turn('Other', 'Another').save()
    assert.match((await world.gangway('import', session.key)).stdout, /source rewound.*--copy/)
    assert.deepEqual(
      [world.prompts(sessionId), world.prompts(await imported(session, { copy: true }))],
      [
        ['One', 'Two'],
        ['One', 'Other'],
      ],
    )
    await world.reopen(...world.logs().keys())
  })
})

test('one Claude session goes from DSH to a terminal and back', async (t) => {
  const world = await worldFor(t, { fallback: 'Answered.' })
  const folder = world.folder("it's a $shop")
  const sessionId = await (await world.startDsh()).newSession(folder)
  await world.ask(sessionId, 'In DSH')
  const [claudeId, terminal] = [
    claudeSessionOf(lastRequest(world)),
    (command, prompt) => world.must('sh', ['-c', `${command} -p '${prompt}'`]),
  ]
  const key = `claude:${claudeId}`
  const sent = () =>
    dialogue(lastRequest(world))
      .filter((line) => line.startsWith('user: '))
      .map((line) => line.slice(6))

  await t.test('`/terminal` releases the process, and its command resumes that very session', async () => {
    const page = await (await pagesFor(t, world))()
    await openSession(page, /In DSH/)
    await see(page, 'Answered.')
    assert.equal(world.dsh.claudePids().length, 1)
    // The first Enter picks a command that takes an argument from DSH's menu, and the second runs it.
    await send(page, '/terminal')
    await page.keyboard.press('Enter')
    await see(page, 'Run this in a terminal')
    const reply = page.locator('pre', { hasText: `claude --resume ${claudeId}` })
    const command = await reply.innerText()
    assert.deepEqual([world.dsh.claudePids(), (await world.row(key)).sessionId], [[], sessionId])
    await terminal(command, 'In the terminal')
    assert.deepEqual([claudeSessionOf(lastRequest(world)), sent()], [claudeId, ['In DSH', 'In the terminal']])
  })

  await t.test('DSH then sees its turns, and the command line releases the process too', async () => {
    await world.ask(sessionId, 'In DSH again')
    assert.deepEqual(sent(), ['In DSH', 'In the terminal', 'In DSH again'])
    await world.ask(sessionId, '/compact')
    const { command } = await world.json('resume', sessionId)
    assert.deepEqual(world.dsh.claudePids(), [])
    await terminal(command, 'In the terminal again')
  })

  await t.test("the terminal's turns are added, and DSH's are not doubled", async () => {
    await eventually(() => world.prompts(sessionId).length === 5)
    await world.reopen(sessionId)
    assert.deepEqual(world.prompts(sessionId), [
      'In DSH',
      'In the terminal',
      'In DSH again',
      '/compact',
      'In the terminal again',
    ])
    assert.deepEqual(await world.ask(sessionId, 'Last'), { kind: 'completed' })
    assert.equal(claudeSessionOf(lastRequest(world)), claudeId)
    assert.equal((await world.import(key)).skipped[0].reason, 'already-imported')
    await world.reopen(sessionId)
  })

  await t.test('the same holds for an imported session and for a branch, and the dialog has the command', async () => {
    const importedId = await world.claude(folder, 'Began in a terminal')
    const [{ sessionId }] = (await world.import(`claude:${importedId}`)).imported
    await world.ask(sessionId, 'Went on in DSH')
    const { sessionId: branch } = await world.dsh.rpc('session/fork', { request: { sessionId } })
    await world.ask(branch, 'Branched')
    const branchId = claudeSessionOf(lastRequest(world))
    const { command: branchCommand } = await world.json('resume', branch)

    const page = await (await pagesFor(t, world))({ permissions: ['clipboard-read', 'clipboard-write'] })
    const row = rowOf(await openDialog(page), importedId)
    await see(row, 'Already imported')
    await row.getByRole('button', { name: /terminal/ }).click()
    await appears(row.getByText('Copied'))
    const command = await page.evaluate(() => navigator.clipboard.readText())
    await world.dsh.stop()
    await terminal(command, 'Back in a terminal')
    await terminal(branchCommand, 'Branch in a terminal')
    assert.equal((await world.json('import', `claude:${importedId}`, `claude:${branchId}`)).updated.length, 2)
    const start = ['Began in a terminal', 'Went on in DSH']
    assert.deepEqual(
      [world.prompts(sessionId), world.prompts(branch)],
      [
        [...start, 'Back in a terminal'],
        [...start, 'Branched', 'Branch in a terminal'],
      ],
    )
    await world.reopen(sessionId, branch)
  })
})

test('every conversation can be found, and the doctor tells none of it', async (t) => {
  const secret = 'made-up-shop-secret'
  const world = await worldFor(t, { env: { SHOP_TOKEN: secret } })
  const sessions = AGENTS.map((Agent, n) =>
    new Agent(world, world.shop, 1_700_000_000_000 - n * 60_000)
      .user(`Ask ${secret}`)
      .shell('ls', 'only output')
      .assistant(`Say "Äpfel\\购物车" ${secret}`)
      .save(),
  )
  new PiSession(world, world.shop).turn('Kept', 'Yes').turn('Abandoned words', 'No').rewindTo('r1').user('Other').save()
  new CodexSession(world, world.shop).user('<environment_context>Injected words').turn('Plain', 'Yes').save()
  const found = async (text) => (await world.json('search', text)).sessions
  await world.startDsh()

  await t.test('by what was said, newest first, in any case', async () => {
    const hits = await found('"äPFEL\\购物车"')
    assert.deepEqual(
      hits.map((hit) => hit.key),
      sessions.map((session) => session.key),
    )
    for (const { matches } of hits)
      assert.deepEqual(
        matches.map((it) => it.parts),
        [['Say ', '"Äpfel\\购物车"', ' [REDACTED_ENV:SHOP_TOKEN]']],
      )
    const lines = await world.dsh.lines('/session-import/search', { text: '购物车' })
    assert.deepEqual(
      lines.map((line) => line.session?.key ?? line.type),
      [...hits.map((hit) => hit.key), 'complete'],
    )
    assert.ok(!JSON.stringify(lines).includes(secret))
  })

  await t.test('and by nothing else', async () => {
    for (const text of ['abandoned words', 'injected words', 'only output', 'timestamp', secret])
      assert.deepEqual(await found(text), [], text)
  })

  await t.test('a hit imports and reopens', async () => {
    const [{ sessionId }] = (await world.import((await found('äpfel'))[1].key)).imported
    await world.reopen(sessionId)
  })

  await t.test('the doctor names versions, the sign-in and each store', async () => {
    const { status, stdout } = await world.gangway('doctor')
    assert.equal(status, 0)
    for (const line of [
      /dsh +ok +0\.2\.1/,
      /plugin +ok/,
      /claude +ok +2\.1\.358/,
      /sign-in +ok/,
      /codex store +ok +2 listed/,
    ])
      assert.match(stdout, line)
    assert.doesNotMatch(stdout, /Ask|Äpfel|made-up/)
    delete world.env.ANTHROPIC_API_KEY
    await world.dsh.stop()
    world.configure({ pollIntervalMs: 1 })
    const ill = await world.gangway('doctor')
    assert.equal(ill.status, 1)
    assert.match(ill.stdout, /configuration +error.*pollIntervalMs[\s\S]*sign-in +warning.*claude auth login/)
  })
})
