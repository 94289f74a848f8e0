import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, renameSync, rmSync, utimesSync } from 'node:fs'
import { dirname } from 'node:path'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { appears, button, openSession, see } from '../support/browser.mjs'
import { pagesFor, worldFor } from '../support/suite.mjs'
import { childrenOf, commandOf, eventually, ROOT } from '../support/world.mjs'

const DAY = 86_400_000

/** Has a second DSH write logs with these headers. */
async function writeLogs(world, sessions, root = `${world.dshHome}/sessions`) {
  const rows = [
    { id: 'session', name: '@deepseek-ai/dsh-session' },
    { id: 'store', name: '@deepseek-ai/dsh-session-persistence-jsonl', config: { root } },
    { id: 'writer', name: `${ROOT}/tests/support/log-writer.mjs`, config: { sessions } },
  ]
  world.write('.dsh/profiles/writer/package.json', '{"dsh": {"profile": {"bundles": []}}}')
  world.write('.dsh/profiles/writer/cordis.patch.yml', JSON.stringify([{ insert: rows }]))
  await world.must('dsh', ['--profile', 'writer'])
}

function startAcp(world) {
  const child = spawn('dsh', ['acp'], { env: world.env, cwd: world.home, stdio: ['pipe', 'pipe', 'ignore'] })
  const [replies, exited] = [new Map(), once(child, 'exit')]
  createInterface({ input: child.stdout }).on('line', (line) => replies.set(JSON.parse(line).id, JSON.parse(line)))
  const call = async (method, params) => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: method, method, params })}\n`)
    return (await eventually(() => replies.get(method))).result
  }
  return { call, stop: () => child.kill() && exited }
}

test('sessions made by other processes appear by themselves', async (t) => {
  const world = await worldFor(t, { fallback: 'Outside answer', config: { startupDelayMs: 0 } })
  const { shop } = world
  const dsh = await world.startDsh()
  await dsh.workspace(shop)
  const openPage = await pagesFor(t, world)
  let page = await openPage()
  const status = () => world.dsh.json('/session-adopt/status')
  const headless = async (cwd, task) =>
    JSON.parse((await world.must('dsh', ['headless', '--json', task], { cwd })).split('\n')[0]).sessionId
  const titleOf = (id) => world.events(id, 'session/title').at(-1).data.title

  await t.test('a headless run gets its Workspace and its title, with no reload', async () => {
    const id = await headless(shop, 'Tidy the shelves')
    await eventually(() => world.members(shop).includes(id))
    await appears(page.getByRole('treeitem', { name: titleOf(id) }))
  })

  await t.test('so does a session that an editor still holds over ACP, in a new Workspace', async (t) => {
    const [acp, blog] = [startAcp(world), world.folder('blog')]
    t.after(acp.stop)
    await acp.call('initialize', { protocolVersion: 1, clientCapabilities: {} })
    const { sessionId } = await acp.call('session/new', { cwd: blog, mcpServers: [] })
    await eventually(() => world.members(blog)?.includes(sessionId))
    world.model.script('Draft the launch post', { text: 'Launch post' })
    await acp.call('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Draft the launch post' }] })
    await openSession(page, /[Ll]aunch post/)
  })

  await t.test('a burst of 500 is one batch, oldest first', async () => {
    const burst = world.folder('burst')
    const ids = Array.from({ length: 500 }, (_, n) => `burst-${n}`)
    await writeLogs(
      world,
      ids.map((id, n) => ({ id, cwd: burst, createdAt: Date.now() + 1000 - n })),
      world.folder('staged'),
    )
    const [project] = readdirSync(`${world.home}/staged`).filter((name) => name.startsWith('--'))
    renameSync(`${world.home}/staged/${project}`, `${world.dshHome}/sessions/${project}`)
    const summary = await eventually(
      async () => [(await status()).lastSummary].find((it) => it.attachedCount > 1),
      90_000,
    )
    assert.deepEqual([summary.trigger, summary.attachedCount, summary.createdCount], ['watch', 500, 1])
    assert.deepEqual([world.members(burst)[0], world.members(burst).at(-1)], [ids[0], ids.at(-1)])
  })

  await t.test('a Workspace that the person deleted stays deleted, until they choose it in a sync', async () => {
    const blog = `${world.home}/blog`
    await dsh.rpc('workspace/delete', { request: { workspaceId: (await dsh.workspace(blog)).workspaceId } })
    assert.equal((await dsh.json('/session-adopt/scan', { scope: 'active' })).deferredCount, 1)
    await world.restartDsh()
    await eventually(async () => (await status()).lastSummary?.deferredCount === 1)
    assert.equal(world.members(blog), undefined)

    page = await openPage()
    await button(page, 'Sync sessions').click()
    const choice = page.getByRole('dialog', { name: 'Create Workspaces?' })
    await choice.getByText(`${blog} (sessions: 1)`).click()
    assert.equal(world.members(blog), undefined)
    await button(choice, 'Create 1').click()
    await see(button(page, 'Sync sessions'), '+1')
    await page.mouse.move(600, 300)
    await button(page, 'Sync sessions').hover()
    await see(page, /Synced at .*: 1 added/)
    assert.equal(world.members(blog).length, 1)
  })

  await t.test('a new configuration leaves one engine, and with no watch the scans remain', async () => {
    await world.reconfigure({ watch: false, startupScan: false, pollIntervalMs: 60_000 })
    assert.equal(childrenOf(world.dsh.child.pid).filter((pid) => commandOf(pid)[1] === 'engine').length, 1)
    const { config, scanning, nextScanAt, lastSummary } = await status()
    assert.deepEqual([config.watch, config.activeWindowMs, scanning, lastSummary], [false, 21_600_000, false, null])
    assert.ok(nextScanAt <= Date.now() + 60_000)

    const becomeVisible = async () => {
      const reply = page.waitForResponse(/session-adopt\/scan/)
      await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')))
      return (await (await reply).json()).attachedCount
    }
    await writeLogs(world, [{ id: 'old-but-filed', cwd: shop, createdAt: Date.now() - 90 * DAY }])
    assert.equal(await becomeVisible(), 1)
    await writeLogs(world, [{ id: 'too-soon', cwd: shop, createdAt: Date.now() }])
    assert.equal(await becomeVisible(), 0)
  })

  await t.test('what cannot be adopted is counted, and stops nothing else', async () => {
    const [createdAt, gone, quiet] = [Date.now(), world.folder('gone'), world.folder('quiet')]
    await world.dsh.workspace(quiet)
    await writeLogs(world, [
      { id: 'child', cwd: shop, createdAt, origin: 'subagent', parentSession: 'too-soon', delegationDepth: 1 },
      { id: 'homeless', cwd: gone, createdAt },
      { id: 'quiet', cwd: quiet, createdAt },
    ])
    rmSync(gone, { recursive: true })
    utimesSync(world.logs().get('quiet'), 1, 1)
    const project = dirname(dirname(world.logs().get('child')))
    const strays = ['older/session.v3.jsonl.zstd', 'broken/session.v4.jsonl.zstd'].map((name) =>
      world.write(`${project}/${name}`, ''),
    )
    await world.reconfigure({ watch: false, startupScan: false })

    const active = await world.dsh.json('/session-adopt/scan', { scope: 'active' })
    assert.deepEqual(active.skipCounts, { subagent: 1, 'migration-required': 1, 'folder-gone': 1 })
    assert.deepEqual(
      [active.attachedCount, active.errors.map((it) => it.sessionId), world.members(quiet)],
      [1, ['broken'], []],
    )
    const twice = await Promise.all([1, 2].map(() => world.dsh.json('/session-adopt/scan', { scope: 'all' })))
    assert.deepEqual([twice.map((it) => it.attachedCount).sort(), world.members(quiet)], [[0, 1], ['quiet']])
    for (const stray of strays) rmSync(dirname(stray), { recursive: true })
    await world.reopen('quiet')
  })
})
