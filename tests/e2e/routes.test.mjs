import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { ClaudeSession } from '../support/agents.mjs'
import { PiSession } from '../support/pi.mjs'
import { worldFor } from '../support/suite.mjs'

const RELAY = '/api/relay/claude/import'
const TOKEN = 'made-up-import-token'

test('the routes', async (t) => {
  const world = await worldFor(t, { config: { maxCandidates: 2, claudeImportToken: TOKEN } })
  const { shop } = world
  symlinkSync(shop, `${world.home}/link`)
  const pi = [`${world.home}/link/`, world.folder('blog'), `${world.home}/gone`].map((cwd, n) =>
    new PiSession(world, cwd, 1_700_000_000_000 - n * 60_000).turn('Same title', 'Answer').save(),
  )
  const dsh = await world.startDsh()
  const { workspaceId } = await dsh.workspace(shop)
  const refusal = async (...request) => {
    const response = await dsh.fetch(...request)
    assert.equal(response.headers.get('cache-control'), 'no-store')
    return `${response.status} ${(await response.json()).error}`
  }

  await t.test('each is fenced', async () => {
    const posts = ['scan', 'import', 'counts', 'redaction', 'preview', 'search', 'terminal'].map(
      (name) => `/session-import/${name}`,
    )
    for (const path of [...posts, '/session-adopt/scan', '/session-agent/offers', '/session-agent/change']) {
      const tooLarge = { padding: 'x'.repeat(path.endsWith('t/import') ? 64 << 10 : 16 << 10) }
      assert.equal(await refusal(path, {}, { cookie: '' }), '401 unauthorized')
      assert.equal(await refusal(path, {}, { origin: 'http://other.test' }), '403 forbidden')
      assert.equal(await refusal(path), '405 method_not_allowed')
      assert.equal(await refusal(path, {}, { 'content-type': 'text/plain' }), '400 invalid_request')
      assert.equal(await refusal(path, []), '400 invalid_request')
      assert.equal(await refusal(path, tooLarge), '413 payload_too_large')
    }
    for (const path of ['/session-import/sources', '/session-import/status', '/session-adopt/status'])
      assert.equal(await refusal(path, undefined, { cookie: '' }), '401 unauthorized')
  })

  await t.test('a scan comes in pages, and says where each row would land', async () => {
    const { sources } = await dsh.json('/session-import/sources')
    assert.deepEqual(
      sources.map((it) => `${it.id} ${it.available}`),
      ['claude false', 'codex false', 'gemini false', 'opencode false', 'pi true'],
    )
    const first = await dsh.json('/session-import/scan', { adapterIds: ['pi'] })
    const second = await dsh.json('/session-import/scan', { cursor: first.nextCursor })
    assert.deepEqual([first.total, second.nextCursor], [3, null])
    assert.deepEqual(
      [...first.candidates, ...second.candidates].map((row) => row.workspace),
      [
        { kind: 'existing', workspaceId, title: 'shop', cwd: shop },
        { kind: 'new', title: 'blog', cwd: `${world.home}/blog` },
        { kind: 'missing' },
      ],
    )
    assert.equal(await refusal('/session-import/scan', { adapterIds: ['nope'] }), '400 invalid_request')
  })

  await t.test('an import answers for each selection, by identity', async () => {
    const lines = await dsh.lines('/session-import/import', {
      selections: [...pi.map((it) => it.key), `pi:${pi[0].path}`],
    })
    const { result } = lines.pop()
    assert.deepEqual(
      lines.filter((line) => line.outcome).map((line) => line.completed),
      [1, 2, 3, 4],
    )
    assert.deepEqual([result.imported.length, result.imported[0].workspaceId], [2, workspaceId])
    assert.deepEqual(
      result.errors.map((it) => it.code),
      ['FOLDER_MISSING', 'NOT_FOUND'],
    )
    const again = await world.import([pi[0].key, pi[2].key], { workspace: { kind: 'existing', workspaceId } })
    assert.deepEqual([again.skipped[0].reason, again.imported[0].cwd], ['already-imported', shop])
    const status = await dsh.json('/session-import/status')
    assert.deepEqual([status.inFlight, status.lastImport.imported, status.lastScan.candidates], [null, 1, 3])
    assert.deepEqual([status.config.maxCandidates, JSON.stringify(status).includes(TOKEN)], [2, false])
  })

  const claude = (cwd, n, fields) =>
    Object.assign(new ClaudeSession(world, cwd, 1_700_000_000_000 + n), fields)
      .turn(`Claude ${n}`, 'Answer')
      .save()
  const [older, newer, foreign] = [claude(shop, 1), claude(shop, 2), claude(world.folder('shop/worktree'), 3)]
  const headless = claude(shop, 4, { entrypoint: 'sdk-cli' })
  const scan = { action: 'scan', cwd: shop }

  await t.test("the Workspace's Claude route needs no login on loopback, and a token through a proxy", async () => {
    const status = async (headers) => (await dsh.fetch(RELAY, scan, { cookie: '', ...headers })).status
    const [proxied, bearer] = [{ 'x-forwarded-for': '192.0.2.7' }, (token) => ({ authorization: `Bearer ${token}` })]
    const callers = [
      {},
      proxied,
      { ...proxied, ...bearer('wrong') },
      { ...proxied, ...bearer(TOKEN) },
      { origin: 'http://other.test', ...bearer(TOKEN) },
    ]
    assert.deepEqual(await Promise.all(callers.map(status)), [200, 403, 403, 200, 403])
    assert.equal(await refusal(RELAY), '405 method_not_allowed')
    assert.equal(await refusal(RELAY, { ...scan, action: 'list' }), '400 invalid_request')
    assert.equal(await refusal(RELAY, { ...scan, cwd: world.home }), '404 workspace_not_found')
    assert.equal(await refusal(RELAY, { ...scan, cwd: 'x'.repeat(16 << 10) }), '413 payload_too_large')
  })

  await t.test('it checks a whole selection first, and then streams', async () => {
    const row = ({ id, time }, title) => ({ id, title, cwd: shop, updatedAt: time, status: 'ready' })
    assert.deepEqual(await dsh.json(RELAY, scan), {
      workspace: { title: 'shop', path: shop },
      summary: { found: 2, existing: 0, recoverable: 0, ready: 2 },
      candidates: [row(newer, 'Claude 2'), row(older, 'Claude 1')],
    })
    const [importing, logs] = [(sessionIds) => ({ ...scan, action: 'import', sessionIds }), world.logs().size]
    const seconds = [older.id, '../x', 7, randomUUID(), foreign.id, headless.id]
    for (const ids of [
      [],
      null,
      Array.from({ length: 101 }, () => randomUUID()),
      ...seconds.map((id) => [older.id, id]),
    ])
      assert.equal(await refusal(RELAY, importing(ids)), '400 invalid_request')
    assert.equal(world.logs().size, logs)

    const [progress, complete] = await dsh.lines(RELAY, importing([older.id]))
    assert.deepEqual([progress.type, progress.completed, progress.total], ['progress', 1, 1])
    assert.deepEqual(complete, {
      type: 'complete',
      result: { found: 1, imported: 1, existing: 0, failed: 0, failures: [] },
    })
    assert.equal(await refusal(RELAY, importing([newer.id, older.id])), '400 invalid_request')
    assert.deepEqual((await dsh.lines(RELAY, importing())).pop().result, {
      found: 2,
      imported: 1,
      existing: 1,
      failed: 0,
      failures: [],
    })
    assert.deepEqual((await dsh.json(RELAY, scan)).summary, { found: 2, existing: 2, recoverable: 0, ready: 0 })
  })

  await t.test('with the text-only backend no import goes on with Claude', async () => {
    await world.reconfigure({ claudeBackend: 'cli' })
    assert.equal(await refusal(RELAY, scan), '503 CLAUDE_SESSION_IMPORT_UNAVAILABLE')
    assert.equal((await world.import(foreign.key)).errors[0].code, 'CLAUDE_SESSION_IMPORT_UNAVAILABLE')
    await world.reopen(...world.logs().keys())
  })
})
