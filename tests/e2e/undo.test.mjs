import assert from 'node:assert/strict'
import { existsSync, rmSync } from 'node:fs'
import { test } from 'node:test'
import { ClaudeSession } from '../support/agents.mjs'
import { PiSession } from '../support/pi.mjs'
import { worldFor } from '../support/suite.mjs'
import { eventually, GANGWAY } from '../support/world.mjs'

const conversation = (world, cwd, words, startedAt) =>
  new PiSession(world, cwd, startedAt).user(words).assistant('Noted.').save()
const ids = (sessions) => sessions.map(({ sessionId }) => sessionId).toSorted()

test('a batch of imports can be taken back, in a profile that moves its logs', async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.' })
  const rows = [{ id: 'session-persistence-jsonl', config: { root: world.folder('logs') } }]
  world.configure(undefined, rows)
  const [shop, blog, wiki] = [world.shop, world.folder('blog'), world.folder('wiki')]
  const keys = [shop, blog, wiki].map((cwd, at) => conversation(world, cwd, `Work ${at}`).key)
  await (await world.startDsh()).workspace(shop)
  const { batch, imported } = await world.import(keys)
  const [inShop, inBlog, inWiki] = imported

  await t.test('a continued session and an older Workspace stay, and a dry run changes nothing', async () => {
    assert.deepEqual([world.members(blog), existsSync(`${world.dshHome}/sessions`)], [[inBlog.sessionId], false])
    await world.dsh.prompt(inWiki.sessionId, 'Go on')
    const preview = await eventually(async () => {
      const report = await world.json('undo', '--dry-run')
      return report.kept.length && report
    })
    assert.deepEqual(
      [preview.batch, ids(preview.archived), preview.removedWorkspaces, world.archived()],
      [batch, ids([inShop, inBlog]), [blog], []],
    )
    assert.deepEqual(await world.json('undo'), preview)
    assert.deepEqual(preview.kept, [{ sessionId: inWiki.sessionId, key: inWiki.key, title: 'Work 2' }])
    assert.deepEqual(
      [world.archived(), world.members(blog), world.members(shop).length],
      [ids([inShop, inBlog]), undefined, 1],
    )
    assert.deepEqual(await world.dsh.json('/session-import/undo', { batch }), preview)
    assert.match((await world.gangway('undo')).stderr, /no import left to undo/)
    await world.dsh.json('/session-adopt/scan', { scope: 'all' })
    assert.deepEqual([world.members(blog), (await world.row(inBlog.key)).isArchived], [undefined, true])
  })

  await t.test('importing again restores the same sessions, but `--all` spares what was archived by hand', async () => {
    await eventually(() => world.dsh.rpc('workspace/archiveSession', { request: { sessionId: inWiki.sessionId } }))
    const { stdout } = await world.gangway('import', inShop.key, '--dry-run')
    assert.match(stdout, /would be restored +from DSH's archive/)
    const { imported } = await world.json('import', '--all')
    assert.deepEqual([ids(imported), imported.map((it) => it.restored)], [ids([inShop, inBlog]), [true, true]])
    await eventually(() => world.archived().length === 1 && world.members(blog)?.length)
    assert.deepEqual([world.archived(), world.members(blog)], [[inWiki.sessionId], [inBlog.sessionId]])
    assert.deepEqual([ids((await world.import(inWiki.key)).imported), world.archived()], [[inWiki.sessionId], []])
  })

  await t.test('with DSH stopped it is pending until the next start, also for a folder that moved', async () => {
    await world.dsh.stop()
    const moved = world.folder('new/docs')
    const { key } = conversation(world, `${world.home}/old/docs`, 'Moved work')
    const report = await world.json('import', key, '--map', '~/elsewhere=/', '--map', '~/old=~/new')
    const { pending, archived: due } = await world.json('undo')
    assert.deepEqual(
      [report.imported[0].cwd, pending, ids(due), world.archived()],
      [moved, true, ids(report.imported), []],
    )
    await world.startDsh()
    await eventually(async () => !(await world.json('undo', report.batch, '--dry-run')).pending)
    assert.deepEqual([world.archived(), world.members(moved)], [ids(due), undefined])
  })

  await t.test('a deleted Workspace comes back only with an update', async () => {
    const cwd = world.folder('fresh')
    const session = conversation(world, cwd, 'Fresh work', Date.now())
    const [{ workspaceId, sessionId }] = (
      await world.import(session.key, { workspace: { kind: 'new', cwd: '~/fresh' } })
    ).imported
    await world.dsh.rpc('workspace/delete', { request: { workspaceId } })
    await world.dsh.json('/session-adopt/scan', { scope: 'active' })
    assert.equal(world.members(cwd), undefined)
    session.user('More').assistant('Done.').save()
    assert.deepEqual([(await world.import(session.key)).updated.length, world.members(cwd)], [1, [sessionId]])
  })

  await t.test('once a second session is undone, the first holds the conversation again', async () => {
    for (const second of [['--copy'], ['--with', 'claude']]) {
      const session = new ClaudeSession(world, shop).turn('Twice', 'Yes').save()
      const [first] = (await world.json('import', session.key, '--with', 'dsh')).imported
      await world.json('import', session.key, ...second)
      await world.json('undo')
      assert.equal((await world.row(session.key)).sessionId, first.sessionId)
      session.turn('And again', 'Yes').save()
      assert.deepEqual(ids((await world.import(session.key)).updated), [first.sessionId])
      world.deleteTranscript(session.id)
      assert.deepEqual(ids((await world.import(session.key)).skipped), [first.sessionId])
    }
  })

  await t.test('unless the person takes the second out of the archive, and continues it', async () => {
    const { key } = conversation(world, shop, 'Second thoughts')
    await world.import(key)
    const [{ sessionId }] = (await world.import(key, { copy: true })).imported
    await world.json('undo')
    await world.dsh.rpc('workspace/unarchiveSession', { request: { sessionId } })
    await world.dsh.prompt(sessionId, 'Go on after all')
    await eventually(async () => (await world.row(key)).sessionId === sessionId)
  })

  await t.test('a session that began in DSH is restored too', async () => {
    const sessionId = await world.dsh.newSession(shop)
    await world.dsh.prompt(sessionId, 'Begun here')
    const { key } = await eventually(async () =>
      (await world.json('list', '--source', 'claude')).sessions.find((row) => row.sessionId === sessionId),
    )
    await eventually(() => world.dsh.rpc('workspace/archiveSession', { request: { sessionId } }))
    assert.deepEqual(
      [ids((await world.import(key)).imported), world.archived().includes(sessionId)],
      [[sessionId], false],
    )
  })

  await t.test('a session whose folder is gone is restored once, and the report names the folder', async () => {
    const cwd = world.folder('short-lived')
    const { key } = conversation(world, cwd, 'Short-lived work')
    const [{ sessionId }] = (await world.import(key)).imported
    await world.json('undo')
    rmSync(cwd, { recursive: true })
    const [{ code, message }] = (await world.import(key)).errors
    assert.deepEqual([code, message.includes(cwd)], ['FOLDER_MISSING', true])
    await world.dsh.rpc('workspace/archiveSession', { request: { sessionId } })
    await world.import(conversation(world, shop, 'Other work').key)
    assert.ok(world.archived().includes(sessionId))
  })

  await t.test('routes answer 503 while the plugin reloads', async () => {
    await world.unloadPlugin({ maxCandidates: 7 }, rows)
    const statuses = new Set()
    await eventually(async () => statuses.add((await world.dsh.fetch('/session-adopt/status')).status).has(200))
    assert.deepEqual(
      [...statuses].filter((status) => status !== 503),
      [200],
    )
  })
})

test('an idle second DSH never saves over the Workspaces of the first', async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.', config: { startupDelayMs: 0 } })
  const idle = await world.startDsh()
  const busy = await world.startDsh()
  const blog = world.folder('blog')
  await busy.workspace(blog)
  const sessionId = await busy.newSession(world.shop, 'standard')
  await world.ask(sessionId, 'Hello')
  const { errors } = await idle.json('/session-adopt/scan', { scope: 'all' })
  const { key } = conversation(world, world.folder('wiki'), 'Wiki work')
  const report = await idle.json('/session-import/import', { selections: [key] })
  assert.deepEqual([errors[0].code, report.errors[0].code], ['WORKSPACES_CHANGED', 'WORKSPACES_CHANGED'])
  assert.deepEqual([world.members(blog), world.members(world.shop)], [[], [sessionId]])
  await busy.json('/session-adopt/scan', { scope: 'all' })
  assert.equal(world.members(`${world.home}/wiki`).length, 1)
})

test('a read-only DSH home is still listed', async (t) => {
  const world = await worldFor(t)
  const { key } = conversation(world, world.shop, 'Count the pears')
  await world.json('import', key)
  await world.must('chmod', ['-R', 'a-w', world.dshHome])
  // Root would write regardless.
  const [program, ...args] = process.getuid() ? [GANGWAY] : ['setpriv', '--bounding-set=-dac_override', GANGWAY]
  const { status, stdout, stderr } = await world.run(program, [...args, 'list', '--json'])
  await world.must('chmod', ['-R', 'u+w', world.dshHome])
  assert.deepEqual([status, stderr], [0, ''])
  assert.deepEqual(
    JSON.parse(stdout).sessions.map((row) => [row.key, row.status]),
    [[key, 'imported']],
  )
})
