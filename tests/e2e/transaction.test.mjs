import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import { ClaudeSession } from '../support/agents.mjs'
import { claudeSessionOf } from '../support/model.mjs'
import { PiSession } from '../support/pi.mjs'
import { worldFor } from '../support/suite.mjs'
import { eventually, GANGWAY, isRunning, ROOT } from '../support/world.mjs'

const TURNS = 40

/** Long enough to be written in several parts. */
function longSession(world) {
  const session = new PiSession(world, world.shop)
  for (let n = 1; n <= TURNS; n++) session.turn(`Prompt ${n}`, 'word '.repeat(4000))
  return Object.assign(session.save(), { bytes: readFileSync(session.path) })
}

/** The import has ended in one whole, titled and filed session, and its source is as it was. */
async function assertWhole(world, session, logsBefore) {
  const { status, sessionId } = await world.row(session.key)
  assert.deepEqual([status, world.logs().size], ['imported', logsBefore + 1])
  assert.equal(world.said(sessionId).length, 2 * TURNS)
  assert.equal(world.events(sessionId, 'session/title').length, 1)
  await eventually(() => world.members(world.shop).filter((id) => id === sessionId).length === 1)
  assert.ok(readFileSync(session.path).equals(session.bytes))
}

test('an import survives SIGKILL at every state', async (t) => {
  const world = await worldFor(t)
  world.configure(undefined, [{ insert: [{ id: 'fault', name: `${ROOT}/tests/support/fault-plugin.mjs` }] }])
  await (await world.startDsh()).workspace(world.shop)

  /** Imports `key` until `victim` dies at `point`. */
  async function crash(victim, point, key, options) {
    const engine = world.dsh.enginePid()
    const pid = victim === 'DSH' ? world.dsh.child.pid : engine
    const fault = world.write('fault.json', JSON.stringify({ point, pid }))
    await world.import(key, options).catch(() => 'the connection died with DSH')
    await eventually(() => !existsSync(fault) && !isRunning(engine))
  }

  for (const point of ['reserved', 'session-created', 'hydrated', 'attached'])
    for (const victim of ['engine', 'DSH'])
      await t.test(`${victim}, when the import is ${point}`, async () => {
        const [session, logs] = [longSession(world), world.logs().size]
        await crash(victim, point, session.key)
        if (victim === 'DSH') {
          const { status, sessionId } = await world.row(session.key)
          assert.equal(status, ['reserved', 'session-created'].includes(point) ? 'recoverable' : 'imported')
          assert.equal(world.members(world.shop).includes(sessionId), point === 'attached')
          await world.startDsh()
        }
        const report = await world.import(session.key)
        assert.deepEqual([report.errors, report.imported.length], [[], point === 'reserved' ? 1 : 0])
        await assertWhole(world, session, logs)
      })

  await t.test('a session still follows its thread after a copy of it was cut short', async () => {
    const session = new ClaudeSession(world, world.shop).turn('First', 'Yes').save()
    const [{ sessionId }] = (await world.import(session.key)).imported
    await crash('engine', 'reserved', session.key, { copy: true })
    await eventually(async () => (await world.dsh.fetch('/session-adopt/status')).ok)
    session.turn('Second', 'Yes').save()
    await eventually(() => world.prompts(sessionId).includes('Second'))
    assert.deepEqual((await world.import(session.key)).errors, [])
  })

  await t.test('two requests and the command line at once end in one session', async () => {
    const [session, logs] = [longSession(world), world.logs().size]
    const reports = await Promise.all([
      world.json('import', session.key),
      world.import(session.key),
      world.import([session.key, session.key]),
    ])
    assert.deepEqual(reports.map((it) => `${it.imported.length} ${it.skipped.length}`).sort(), ['0 1', '0 1', '1 0'])
    await assertWhole(world, session, logs)
    await eventually(async () => !(await world.json('doctor')).checks.some((check) => check.name === 'import'))
    await world.reopen(...world.logs().keys())
  })
})

test('the command line is interrupted', async (t) => {
  const world = await worldFor(t)
  await (await world.startDsh()).workspace(world.shop)

  /** Starts an import in a process group of its own, as a shell does, and returns once it has begun `count` logs. */
  async function begin(sessions, count) {
    const [before, args] = [world.logs().size, ['import', ...sessions.map(({ key }) => key), '--json']]
    const child = spawn(GANGWAY, args, { env: world.env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] })
    const ended = Promise.all([text(child.stdout), once(child, 'exit')])
    await eventually(() => world.logs().size >= before + count)
    return { pid: child.pid, ended }
  }
  const many = (length) => Array.from({ length }, () => longSession(world))

  await t.test('by Ctrl+C: what is written is whole, filed and reported', async () => {
    const { pid, ended } = await begin(many(12), 2)
    process.kill(-pid, 'SIGINT')
    const [stdout, [status]] = await ended
    const { imported, skipped, errors } = JSON.parse(stdout)
    assert.deepEqual([status, errors, skipped.at(-1).reason], [130, [], 'cancelled'])
    assert.equal(imported.length, world.logs().size)
    await eventually(() => world.members(world.shop).length === imported.length)
  })

  await t.test('by an undo, which takes the whole batch back', async () => {
    const { ended } = await begin(many(6), 1)
    const undone = await world.json('undo')
    const { batch } = JSON.parse((await ended)[0])
    assert.deepEqual([undone.batch, undone.archived.length, world.archived().length], [batch, 6, 6])
  })

  await t.test('by SIGKILL and an undo: importing again restores the session whole', async () => {
    const session = new PiSession(world, world.folder('blog'))
    for (let n = 1; n <= 400; n++) session.turn(`Prompt ${n}`, 'word '.repeat(4000))
    const { pid, ended } = await begin([session.save()], 1)
    process.kill(pid, 'SIGKILL')
    await ended
    const { status, sessionId } = await world.row(session.key)
    await world.json('undo')
    assert.deepEqual([status, world.archived().includes(sessionId)], ['recoverable', true])
    await eventually(async () => (await world.import(session.key)).imported.length)
    assert.deepEqual([world.archived().includes(sessionId), world.prompts(sessionId).length], [false, 400])
  })
})

test('an import survives a full disk', async (t) => {
  const world = await worldFor(t)
  const [library, flag] = [`${world.home}/full-disk.so`, `${world.home}/full`]
  execFileSync('cc', ['-shared', '-fPIC', '-o', library, `${ROOT}/tests/support/full-disk.c`, '-ldl'])
  Object.assign(world.env, { LD_PRELOAD: library, FULL_DISK: flag })
  await (await world.startDsh()).workspace(world.shop)

  for (const part of ['state.db', '/sessions/', '/storages/'])
    await t.test(`at ${part}`, async () => {
      const [session, logs] = [longSession(world), world.logs().size]
      world.write('full', part)
      const { errors } = await world.import(session.key)
      rmSync(flag)
      assert.match(errors[0].message, /disk is full|no space left/i)
      assert.equal(world.members(world.shop).length, logs)
      assert.deepEqual((await world.import(session.key)).errors, [])
      await assertWhole(world, session, logs)
    })
  await world.reopen(...world.logs().keys())
})

test('a link outlasts a missing transcript and a damaged state', async (t) => {
  const world = await worldFor(t, { fallback: 'Answered.' })
  const claudeId = await world.claude(world.shop, 'First')
  await world.startDsh()
  const [{ sessionId }] = (await world.import(`claude:${claudeId}`)).imported
  const goesOn = async () => {
    assert.deepEqual(await world.ask(sessionId, 'Again'), { kind: 'completed' })
    assert.equal(claudeSessionOf(world.model.turns('claude').at(-1)), claudeId)
  }

  await t.test('a session that cannot be resumed fails by one code, and works once it can be', async () => {
    renameSync(`${world.home}/.claude/projects`, `${world.home}/away`)
    assert.equal((await world.ask(sessionId, 'Again')).error.code, 'CLAUDE_IMPORTED_SESSION_RESUME_FAILED')
    assert.equal(world.model.turns('claude').length, 1)
    rmSync(`${world.home}/.claude/projects`, { recursive: true, force: true })
    renameSync(`${world.home}/away`, `${world.home}/.claude/projects`)
    await goesOn()
  })

  await t.test('a damaged state is set aside and reported, and its links come back from the logs', async () => {
    await world.dsh.stop()
    for (const name of ['state.db', 'state.db-wal', 'cache.json'])
      world.write(`.dsh/gangway/${name}`, 'damaged '.repeat(999))
    await world.startDsh()
    const aside = readdirSync(`${world.dshHome}/gangway`).find((name) => /^damaged-\d+-state\.db$/.test(name))
    assert.match((await world.json('doctor')).checks.find((check) => check.name === 'state').message, new RegExp(aside))
    const row = await world.row(`claude:${claudeId}`)
    assert.deepEqual([row.status, row.sessionId], ['imported', sessionId])
    assert.equal((await world.import(row.key)).skipped[0].reason, 'already-imported')
    await goesOn()
    await world.reopen(sessionId)
  })
})
