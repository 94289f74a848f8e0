import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'node:test'
import { appears, openDialog, openSession, see, send, showWork } from '../support/browser.mjs'
import { blocksIn, dialogue } from '../support/model.mjs'
import { PIXEL, PiSession } from '../support/pi.mjs'
import { pagesFor, worldFor } from '../support/suite.mjs'
import { eventually } from '../support/world.mjs'

const DAY = 86_400_000

test('conversations are imported in the dialog, and go on', async (t) => {
  const world = await worldFor(t)
  const { model, shop } = world
  const blog = world.folder('博客 site')
  world.write('shop/cart.js', '')
  model.script(
    'Which files',
    { thinking: 'I will list them.', tools: [['Bash', { command: 'ls' }]] },
    { text: 'Only the cart.' },
  )
  const claudeId = await world.claude(shop, 'Which files are here?')

  const pi = new PiSession(world, blog, Date.now() - 40 * DAY).turn('Plan the posts', 'Three posts are planned.')
  const kept = 'r2'
  pi.user('Check this cover', { type: 'image', data: PIXEL, mimeType: 'image/png' })
  pi.tool('bash', { command: 'file cover.png' }, 'PNG image data')
  pi.assistant({ type: 'thinking', thinking: 'It is tiny.' }, 'The cover is one pixel.')
  const fork = pi.leaf
  pi.turn('A rewound prompt', 'A rewound answer').rewindTo(fork)
  pi.add({ type: 'compaction', summary: 'Summary: three posts.', firstKeptEntryId: kept, tokensBefore: 900 })
  pi.turn('Publish it', 'Published.').add({ type: 'session_info', name: 'Blog <b>cover</b>' }).save()

  await (await world.startDsh()).workspace(shop)
  const openPage = await pagesFor(t, world)
  let page = await openPage()
  const requestsBefore = model.requests.length

  await t.test('they appear at once in their Workspaces, with their own titles and times', async () => {
    const dialog = await openDialog(page)
    await see(dialog, 'New Workspace 博客 site')
    assert.ok(await dialog.getByRole('button', { name: /^Import/ }).isDisabled())
    await dialog.getByRole('checkbox', { name: 'Which files are here?' }).check()
    await dialog.getByRole('checkbox', { name: 'Blog <b>cover</b>' }).check()
    await dialog.getByRole('button', { name: 'Import 2' }).click()
    await eventually(async () => (await dialog.getByText('Imported', { exact: true }).count()) === 2)
    await dialog.getByRole('listitem').filter({ hasText: 'Blog' }).getByRole('button', { name: 'Open' }).click()
    await appears(page.getByRole('treeitem', { name: /Blog <b>cover<\/b> 1mo/ }))
    assert.equal((await world.dsh.workspace(blog)).sessionIds.length, 1)
    assert.equal(model.requests.length, requestsBefore)
  })

  await t.test("the pi one goes on with DSH's agent, which gets the summary and what follows it", async () => {
    await see(page, 'Three posts are planned.')
    await see(page, 'Published.')
    assert.equal(await page.getByText('A rewound').count(), 0)
    model.script('What next?', { text: 'Write the second post.' })
    await send(page, 'What next?')
    await see(page, 'Write the second post.')
    const [request] = model.turns('deepseek')
    assert.deepEqual(
      dialogue(request).filter((line) => !/Current runtime|^user: (Image|Time)/.test(line)),
      [
        'user: The conversation history before this point was compacted into the following summary:\n\n<summary>\nSummary: three posts.\n</summary>',
        'user: Check this cover',
        'assistant: The cover is one pixel.',
        'user: Publish it',
        'assistant: Published.',
        'user: What next?',
      ],
    )
    assert.equal(blocksIn(request, 'image').length, 1)
    assert.equal(blocksIn(request, 'tool_use')[0].input.command, 'file cover.png')
    assert.match(JSON.stringify(blocksIn(request, 'tool_result')), /PNG image data/)
    assert.ok(blocksIn(request, 'thinking').some((block) => block.thinking === 'It is tiny.'))
  })

  await t.test('the Claude one goes on in that very Claude session', async () => {
    await openSession(page, /Which files are here/)
    await see(page, 'Only the cart.')
    await showWork(page)
    await appears(page.getByRole('button', { name: 'Bash ls' }))
    model.script('Is it empty?', { text: 'It is empty.' })
    await send(page, 'Is it empty?')
    await see(page, 'It is empty.')
    const request = model.turns('claude').at(-1)
    assert.equal(request.headers['x-claude-code-session-id'], claudeId)
    assert.deepEqual(dialogue(request), [
      'user: Which files are here?',
      'assistant: Only the cart.',
      'user: Is it empty?',
    ])
    await world.turnEnd((await world.row(`claude:${claudeId}`)).sessionId, 2)
  })

  await t.test('after a restart both reopen, and count as already imported', async () => {
    await world.restartDsh()
    page = await openPage()
    await openSession(page, /Blog <b>cover/)
    await see(page, 'Write the second post.')
    await openSession(page, /Which files are here/)
    await see(page, 'It is empty.')
    const dialog = await openDialog(page)
    await eventually(async () => (await dialog.getByText('Already imported').count()) === 2)
    const again = await world.dsh.json('/session-import/import', { selections: [pi.key, `claude:${claudeId}`] })
    assert.deepEqual(
      again.skipped.map((it) => it.reason),
      ['already-imported', 'already-imported'],
    )
  })

  await t.test("a Claude conversation goes on with DSH's agent by choice", async () => {
    const { imported } = await world.dsh.json('/session-import/import', {
      selections: [`claude:${claudeId}`],
      with: 'dsh',
    })
    await world.ask(imported[0].sessionId, 'What next?')
    assert.ok(dialogue(model.turns('deepseek').at(-1)).includes('assistant: It is empty.'))
  })

  await t.test("the routes are behind DSH's login and origin check", async () => {
    for (const path of ['sources', 'scan', 'import']) {
      assert.equal((await world.dsh.fetch(`/session-import/${path}`, {}, { cookie: '' })).status, 401)
      assert.equal((await world.dsh.fetch(`/session-import/${path}`, {}, { origin: 'http://other.test' })).status, 403)
    }
  })
})

test('the command line imports whether or not DSH Web runs', async (t) => {
  const world = await worldFor(t, { fallback: 'Going on.' })
  const old = new PiSession(world, world.shop, Date.now() - 400 * DAY).turn('An old prompt', 'An old answer').save()
  const inWorkspace = async (path, sessionId) => {
    assert.ok(world.read('.dsh/storages/workspace.json').includes(sessionId))
    return (await world.dsh.workspace(path)).sessionIds.includes(sessionId)
  }

  await t.test('a dry run writes nothing', async () => {
    assert.equal((await world.json('import', old.key, '--dry-run')).imported[0].messages, 2)
    assert.equal(world.logs().size, 0)
    assert.equal((await world.json('list')).sessions[0].status, 'ready')
  })

  await t.test('a failure loses only itself, and the rest is filed at the next start', async () => {
    const homeless = new PiSession(world, `${world.home}/gone`).turn('Where am I?', 'Nowhere.').save()
    const { status, stdout } = await world.gangway('import', homeless.key, 'pi:unknown', old.key, '--json')
    const report = JSON.parse(stdout)
    assert.equal(status, 1)
    assert.deepEqual(
      report.errors.map((it) => it.code),
      ['FOLDER_MISSING', 'NOT_FOUND'],
    )
    assert.deepEqual([...world.logs().keys()], [report.imported[0].sessionId])
    await world.startDsh()
    await eventually(() => inWorkspace(world.shop, report.imported[0].sessionId))
    const listed = await eventually(async () => (await world.dsh.sessions()).find((it) => it.projections))
    assert.deepEqual([listed.projections.values.title, listed.updatedAt], ['An old prompt', old.time - 1000])
    assert.match((await world.gangway('import', old.key)).stdout, /already imported/)

    const elsewhere = world.folder('elsewhere')
    const { imported } = await world.json('import', homeless.key, '--cwd', 'elsewhere')
    await eventually(() => inWorkspace(elsewhere, imported[0].sessionId), 5000)
  })

  await t.test('a session past the limit is refused, and its latest turns fit', async () => {
    const long = new PiSession(world, world.shop)
    for (const n of [1, 2, 3]) long.turn(`Prompt ${n}`, `Answer ${n}`)
    long.save()
    await world.reconfigure({ maxMessages: 4 })
    const [refusal] = (await world.json('import', long.key)).errors
    assert.deepEqual([refusal.code, /--last N/.test(refusal.message), world.logs().size], ['TOO_LARGE', true, 2])
    const [{ sessionId, leftOut }] = (await world.json('import', long.key, '--last', '1')).imported
    assert.deepEqual(
      [world.said(sessionId), leftOut],
      [['user: Prompt 3', 'assistant: Answer 3'], { 'earlier-turn': 2 }],
    )
    await world.reconfigure()
  })

  await t.test('each session of a batch ends as it would alone', async () => {
    const pi = () => new PiSession(world, world.shop)
    const image = { type: 'image', mimeType: 'image/png', data: PIXEL }
    const [first, pictured, empty, last] = [
      pi().turn('First', 'One'),
      pi().user('Pictured', image).assistant('Two'),
      pi(),
      pi().turn('Last', 'Three'),
    ].map((session) => session.save())
    const report = await world.import([first.key, old.key, pictured.key, empty.key, last.key])
    assert.deepEqual(
      report.imported.map(({ key, sessionId }) => [key, ...world.said(sessionId)]),
      [
        [first.key, 'user: First', 'assistant: One'],
        [pictured.key, 'user: Pictured', 'assistant: Two'],
        [last.key, 'user: Last', 'assistant: Three'],
      ],
    )
    assert.equal(world.events(report.imported[1].sessionId, 'user/message')[0].data.content[1].attachment.width, 1)
    assert.deepEqual([report.skipped[0].reason, report.errors[0].code], ['already-imported', 'EMPTY_CONVERSATION'])
  })

  await t.test('a deleted log is imported again, and a copy is a session of its own', async () => {
    await world.dsh.stop()
    const { sessionId } = (await world.json('list')).sessions.find((row) => row.key === old.key)
    rmSync(dirname(world.logs().get(sessionId)), { recursive: true })
    assert.equal((await world.json('import', old.key)).imported[0].sessionId, sessionId)
    const [copy] = (await world.json('import', old.key, '--copy')).imported
    assert.notEqual(copy.sessionId, sessionId)
    await world.startDsh()
    for (const id of world.logs().keys()) assert.deepEqual(await world.ask(id, 'Go on'), { kind: 'completed' })
  })

  await t.test('a cancelled batch reports and files every session that it wrote', async () => {
    const [folder, before] = [world.folder('cancelled'), new Set(world.logs().keys())]
    const written = () => [...world.logs().keys()].filter((id) => !before.has(id)).sort()
    const keys = Array.from({ length: 200 }, (_, n) => new PiSession(world, folder).turn(`Ask ${n}`, 'Done').save().key)
    const importing = world.import(keys, { ticket: 'impatient' })
    await eventually(() => written().length > 3)
    assert.deepEqual(await world.dsh.json('/session-import/cancel', { ticket: 'impatient' }), { found: true })
    const { imported, skipped } = await importing
    assert.deepEqual(imported.map((it) => it.sessionId).sort(), written())
    assert.deepEqual(world.members(folder).sort(), written())
    assert.deepEqual([...new Set(skipped.map((it) => it.reason))], ['cancelled'])
    assert.equal(imported.length + skipped.length, keys.length)
  })
})
