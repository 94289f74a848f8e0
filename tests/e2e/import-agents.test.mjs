import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { test } from 'node:test'
import { crc32 } from 'node:zlib'
import { ClaudeSession, CodexSession, GeminiSession, OpenCodeSession } from '../support/agents.mjs'
import { appears, button, openDialog, openSession, rowOf, see, send, showWork } from '../support/browser.mjs'
import { blocksIn, dialogue } from '../support/model.mjs'
import { PIXEL, PiSession } from '../support/pi.mjs'
import { seeded } from '../support/random.mjs'
import { pagesFor, worldFor } from '../support/suite.mjs'
import { ROOT } from '../support/world.mjs'

const AGENTS = {
  Claude: ClaudeSession,
  Codex: CodexSession,
  Gemini: GeminiSession,
  OpenCode: OpenCodeSession,
  pi: PiSession,
}
const DAY = 86_400_000
const said = (request) => dialogue(request).filter((line) => !/^user: (Current runtime|Image|Time)/.test(line))

test("each agent's conversation is imported, drawn, continued and reopened", async (t) => {
  const secret = 'made-up-shop-secret'
  const world = await worldFor(t, {
    env: { SHOP_TOKEN: secret, DB_PASSWORD: 'postgres' },
    config: { redactIgnore: ['DB_PASSWORD'] },
  })
  const sessions = Object.entries(AGENTS).map(([name, Agent]) => {
    const session = new Agent(world, world.shop, Date.now() - 40 * DAY).user(`Ask ${name} ${secret}`)
    return [name, session.shell(`env | grep ${name}`, `${secret} postgres`).assistant(`${name} answered.`).save()]
  })
  const scripted = new CodexSession(world, world.shop)
    .user('Use code mode')
    .script('wc -l cart.js', '3')
    .assistant('Three.')
    .save()
  await (await world.startDsh()).workspace(world.shop)
  const openPage = await pagesFor(t, world)
  let page = await openPage()
  const dialog = await openDialog(page, 'This Workspace')
  await dialog.getByText('DSH', { exact: true }).click()
  await button(dialog, 'Import 6').click()
  await button(rowOf(dialog, 'Ask Claude'), 'Open').click()

  for (const [name, session] of sessions)
    await t.test(name, async () => {
      const dialog = await openDialog(page)
      await dialog.getByRole('searchbox').fill(session.id)
      await button(rowOf(dialog, session.id), 'Open').click()
      await see(page, `${name} answered.`)
      await showWork(page)
      await appears(page.getByRole('button', { name: `Bash env | grep ${name}` }))
      world.model.script(`More for ${name}`, { text: `DSH follows ${name}.` })
      await send(page, `More for ${name}`)
      await see(page, `DSH follows ${name}.`)

      const request = world.model.turns('deepseek').at(-1)
      const marker = '[REDACTED_ENV:SHOP_TOKEN]'
      assert.deepEqual(said(request), [
        `user: Ask ${name} ${marker}`,
        `assistant: ${name} answered.`,
        `user: More for ${name}`,
      ])
      assert.deepEqual(blocksIn(request, 'tool_result')[0].content, [{ type: 'text', text: `${marker} postgres` }])
      // DeepSeek refuses a past call that has no thinking block.
      const [thinking, call] = request.messages.find(({ role }) => role === 'assistant').content
      assert.deepEqual([thinking, call.name], [{ type: 'thinking', thinking: '' }, 'bash'])
      assert.ok(!JSON.stringify(request).includes(secret))
      const { sessionId } = await world.row(session.key)
      assert.equal(world.events(sessionId, 'user/message')[0].time, session.time - 1000 * (name === 'OpenCode' ? 2 : 3))
    })

  await t.test("Codex's code mode shows what its script ran", async () => {
    const dialog = await openDialog(page)
    await dialog.getByRole('searchbox').fill(scripted.id)
    await button(rowOf(dialog, scripted.id), 'Open').click()
    await see(page, 'Three.')
    await showWork(page)
    await appears(page.getByRole('button', { name: 'Bash wc -l cart.js' }))
  })

  await t.test('all reopen after a restart, with their sources deleted', async () => {
    for (const [, session] of sessions) rmSync(session.path)
    await world.reopen(...world.members(world.shop))
    page = await openPage()
    for (const [name] of sessions) {
      await openSession(page, new RegExp(`Ask ${name}`))
      await see(page, `DSH follows ${name}.`)
    }
    assert.deepEqual((await world.import(sessions[1][1].key)).skipped[0].reason, 'already-imported')
  })
})

/** A valid PNG that a comment pads to this size. */
function paddedImage(bytes) {
  const [png, body] = [Buffer.from(PIXEL, 'base64'), Buffer.concat([Buffer.from('tEXtc\0'), Buffer.alloc(bytes, 'x')])]
  const number = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex')
  return Buffer.concat([png.subarray(0, -12), number(body.length - 4), body, number(crc32(body)), png.subarray(-12)])
}

test('a history that a model would refuse is made to fit', async (t) => {
  const world = await worldFor(t, { fallback: 'Going on.' })
  const watcher = { id: 'worker', name: `${ROOT}tests/support/worker-plugin.mjs` }
  world.configure({ contextBudgetTokens: 4000 }, [{ insert: [watcher] }])
  await world.startDsh()
  const continued = async (session) => {
    const { imported, errors } = await world.import(session.save().key, { with: 'dsh' })
    assert.deepEqual(errors, [])
    assert.deepEqual(await world.ask(imported[0].sessionId, 'Next'), { kind: 'completed' })
    return { ...imported[0], request: world.model.turns('deepseek').at(-1) }
  }

  for (const [name, Agent] of Object.entries(AGENTS))
    await t.test(`${name}: the opening request and the latest turns reach the model`, async () => {
      const session = new Agent(world, world.shop)
      for (let n = 1; n <= 40; n++)
        session.user(`Prompt ${n}`).shell('make', 'output '.repeat(200)).assistant(`Answer ${n}`)
      const { sessionId, request } = await continued(session)
      const [summary, ...rest] = said(request)
      assert.match(summary, /earlier turns are left out[\s\S]*opening request:]\nPrompt 1$/)
      assert.deepEqual([rest[0], rest.at(-2)], ['user: Prompt 37', 'assistant: Answer 40'])
      assert.equal(blocksIn(request, 'tool_use').length, blocksIn(request, 'tool_result').length)
      assert.equal(world.said(sessionId).length, 82)
    })

  await t.test('after a hundred compactions, one of them in mid-turn, the last summary counts', async () => {
    const session = new ClaudeSession(world, world.shop)
    for (let n = 1; n < 100; n++) session.turn(`Prompt ${n}`, `Answer ${n}`).compact(`Summary ${n}`)
    session.user('Last').shell('make', 'ok').compact('Summary 100').assistant('Done')
    const { sessionId, request } = await continued(session)
    assert.deepEqual(said(request), ['user: Summary 100', 'assistant: Done', 'user: Next'])
    assert.equal(world.said(sessionId).length, 202)
  })

  await t.test("a thousand turns are checked off DSH's thread, and listed with their title and outline", async () => {
    const session = new PiSession(world, world.shop, Date.now() - DAY).turn('First', 'Done.').save()
    const [{ sessionId }] = (await world.import(session.key)).imported
    for (let n = 1; n < 1000; n++) session.turn(`Task ${n}`, 'Done.')
    const { updated } = await world.import(session.user('Last').assistant('Done.').save().key)
    assert.equal(updated.length, 1)
    assert.match(world.output, /A worker replied: passed/)
    const { updatedAt, projections } = (await world.dsh.sessions()).find((it) => it.sessionId === sessionId)
    const { title, turnOutline } = projections.values
    assert.deepEqual([title, turnOutline.length, turnOutline[500].prompt], ['First', 1001, 'Task 500'])
    const lastPrompt = world.events(sessionId, 'user/message').findLast(({ data }) => data.source.kind === 'user')
    assert.equal(updatedAt, lastPrompt.time)
    assert.deepEqual(await world.ask(sessionId, 'Next'), { kind: 'completed' })
  })

  await t.test('a large image is attached, and one that DSH refuses loses only itself', async () => {
    const image = (data) => ({ type: 'image', data, mimeType: 'image/png' })
    const session = new PiSession(world, world.shop).user(
      'Look',
      image(paddedImage(9 << 20).toString('base64')),
      image('AAAA'),
    )
    const { leftOut, request } = await continued(session.assistant('Seen'))
    assert.deepEqual([leftOut, blocksIn(request, 'image').length], [{ 'refused-image': 1 }, 1])
    assert.ok(said(request).includes('user: [An image is left out here: DSH cannot store it.]'))
  })

  await t.test('a conversation with no message is an error', async () => {
    const { errors } = await world.import(new CodexSession(world, world.shop).user('<environment_context>').save().key)
    assert.equal(errors[0].code, 'EMPTY_CONVERSATION')
  })

  await t.test("any transcript passes DSH's strict reader, whole or in two imports", async () => {
    const random = seeded(4)
    const text = () => random.pick(['', ' ', 'word', '船🚢', '\ud83d', '\0\u2028', 'long '.repeat(900)])
    const callId = () => random.pick(['a', 'b', '', 'ü|'.repeat(50)])
    const message = (role, fields) => ({ type: 'message', message: { role, ...fields } })
    const block = () =>
      random.pick([
        { type: 'text', text: text() },
        { type: 'thinking', thinking: text() },
        { type: 'image', data: random.pick([PIXEL, '']), mimeType: 'image/png' },
        {
          type: 'toolCall',
          id: callId(),
          name: random.pick(['bash', 'read', '']),
          arguments: random.pick([null, 'x', { command: text(), path: text() }]),
        },
      ])
    const content = () => Array.from({ length: random.below(4) }, block)
    const record = () =>
      random.pick([
        message('user', { content: content() }),
        message('assistant', { content: content(), usage: random.pick([undefined, {}, { input: 2 ** 52 }]) }),
        message('assistant', { content: content(), stopReason: random.pick(['aborted', 'error']) }),
        message('toolResult', { toolCallId: callId(), content: content(), isError: random.next() < 0.5 }),
        message('bashExecution', { command: text(), excludeFromContext: random.next() < 0.5 }),
        { type: 'compaction', summary: text(), firstKeptEntryId: `r${random.below(30)}` },
        {
          type: 'branch_summary',
          summary: text(),
          timestamp: random.pick(['1960-01-01T00:00:00Z', '2999-01-01T00:00:00Z']),
        },
      ])
    const sessions = Array.from({ length: 60 }, () => new PiSession(world, world.shop).add(record()).user('Hello'))
    for (const round of [1, 2]) {
      for (const session of sessions) {
        for (let n = random.below(20); n > 0; n--) session.add(record())
        session.save()
      }
      const { imported, updated, skipped, errors } = await world.import(sessions.map((session) => session.key))
      assert.deepEqual([errors, skipped.filter((it) => it.reason !== 'already-imported')], [[], []])
      assert.ok((round === 1 ? imported : updated).length > 40)
    }
    await world.reopen(...world.logs().keys())
  })
})
