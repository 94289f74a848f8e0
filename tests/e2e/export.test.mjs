// Any conversation leaves for any agent's terminal, and a DSH session gets back what is done there.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync, rmSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { CodexSession } from '../support/agents.mjs'
import { appears, button, openSession, see, send } from '../support/browser.mjs'
import { AGENTS } from '../support/live-agents.mjs'
import { blocksIn, count } from '../support/model.mjs'
import { PIXEL, PiSession } from '../support/pi.mjs'
import { gate, pagesFor, worldFor } from '../support/suite.mjs'
import { eventually, GANGWAY, ROOT } from '../support/world.mjs'

const TARGETS = Object.keys(AGENTS)
const SECRET = 'made-up-deploy-token-8f3a91'
const IMAGE = { type: 'image', mimeType: 'image/png', data: PIXEL }
const idOf = (report) => report.exportedKey.split(':')[1]

/** A turn in the agent's terminal. Returns the request that its model got. */
async function resume(world, report, prompt) {
  world.model.script(prompt, { text: `Heard: ${prompt.toUpperCase()}` })
  await world.must(report.to, AGENTS[report.to].turn(prompt, idOf(report)), { cwd: world.shop })
  return world.model.turns(report.to).at(-1)
}

/** The line with which a new Codex server answers one request. */
async function askCodex(world, method, params) {
  const server = spawn('codex', ['app-server'], { env: world.env, stdio: ['pipe', 'pipe', 'ignore'] })
  const write = (message) => server.stdin.write(`${JSON.stringify(message)}\n`)
  write({ id: 1, method: 'initialize', params: { clientInfo: { name: 'test', version: '1' } } })
  write({ id: 2, method, params })
  for await (const line of createInterface(server.stdout)) {
    if (JSON.parse(line).id !== 2) continue
    server.stdin.end()
    await once(server, 'exit')
    return line
  }
}

/** What each agent's own list of a folder's sessions shows. */
const LISTINGS = {
  async claude(world) {
    const script = `import { listSessions } from '${import.meta.resolve('@anthropic-ai/claude-agent-sdk')}'
      console.log(JSON.stringify(await listSessions({ dir: process.cwd() })))`
    return world.must(process.execPath, ['--input-type=module', '-e', script], { cwd: world.shop })
  },
  codex: (world) => askCodex(world, 'thread/list', { cwd: world.shop, useStateDbOnly: true }),
  async gemini(world) {
    const { stdout, stderr } = await world.run('gemini', ['--list-sessions'], { cwd: world.shop })
    return stdout + stderr
  },
  opencode: (world) => world.must('opencode', ['session', 'list', '--format', 'json'], { cwd: world.shop }),
  async pi(world) {
    const script = `import { SessionManager } from '${import.meta.resolve('@earendil-works/pi-coding-agent')}'
      console.log(JSON.stringify(await SessionManager.list(process.cwd())))`
    return world.must('node', ['--input-type=module', '-e', script], { cwd: world.shop })
  },
}

test('a conversation from a store becomes a session of each agent, without DSH', async (t) => {
  const world = await worldFor(t, { install: false, agents: TARGETS, env: { DEPLOY_TOKEN: SECRET } })
  const source = new PiSession(world, world.shop).turn('Forgotten request', 'Forgotten answer')
  const firstKeptEntryId = source.user('Mend the cart', IMAGE).leaf
  source
    .assistant({ type: 'thinking', thinking: 'Private musing' }, 'Looking now')
    .add({ type: 'compaction', summary: 'The story so far', firstKeptEntryId, tokensBefore: 9 })
    .user('/tmp is where it breaks')
    .shell('npm test', `3 failing with ${SECRET}`)
    .tool('read', { path: 'cart.js' }, 'const total = 1')
    .tool('edit', { path: 'cart.js', edits: [{ oldText: 'total = 1', newText: 'total = 2' }] }, 'Edited once')
    .tool('crm.lookup/v2', { customer: 'Seven' }, 'Customer found')
    .assistant('The cart is mended')
    .add({ type: 'session_info', name: 'Cart 购物车' })
    .save()
  const stored = readFileSync(source.path)

  for (const to of TARGETS) {
    await t.test(`${to} lists it and resumes it`, async () => {
      const report = await world.json('export', source.id.slice(0, 6), '--to', to)
      const { key, exportedKey, command, leftOut } = report
      assert.deepEqual([key, leftOut['redacted-secret'], command.endsWith(idOf(report))], [source.key, 1, true])
      assert.equal(leftOut.reasoning, ['claude', 'opencode'].includes(to) ? 1 : undefined)
      assert.deepEqual(await world.json('export', source.key, '--to', to), report)
      assert.equal((await world.row(exportedKey, '--hidden')).hidden, 'copy')
      const listing = await LISTINGS[to](world)
      assert.ok(listing.includes('Cart 购物车') && listing.includes(idOf(report)), listing)

      const request = await resume(world, report, `Go on with ${to}`)
      const history = ['The story so far', 'Mend the cart', 'Looking now', '/tmp is where', 'The cart is mended']
      const results = ['3 failing with [REDACTED_ENV:DEPLOY_TOKEN]', 'const total = 1', 'Edited once', 'Customer found']
      const absent = ['Forgotten', 'Private musing', SECRET]
      assert.deepEqual(
        [...history, ...results, ...absent].map((text) => [text, count(request, text)]),
        [...history, ...results, ...absent].map((text) => [text, absent.includes(text) ? 0 : 1]),
      )
      const { shell, read, edit } = AGENTS[to]
      const names = blocksIn(request, 'tool_use').map((call) => call.name)
      assert.deepEqual(names.slice(0, 3), [shell('')[0], read('')[0], edit('')[0]])
      assert.match(names[3], /crm_lookup_v2$/)
      assert.equal(blocksIn(request, 'image').length, 1)

      assert.equal((await world.json('export', source.key, '--to', to)).exportedKey, exportedKey)
      assert.equal((await world.json('resume', exportedKey)).command, command)
      assert.ok((await world.gangway('show', exportedKey)).stdout.includes(`GO ON WITH ${to.toUpperCase()}`))
    })
  }

  await t.test('the source is untouched, and once it has grown it gives a new session', async () => {
    assert.deepEqual(readFileSync(source.path), stored)
    const before = await world.json('export', source.key, '--to', 'claude')
    source.turn('One more', 'Gladly').save()
    assert.notEqual((await world.json('export', source.key, '--to', 'claude')).exportedKey, before.exportedKey)
  })

  await t.test('a title that the person gave an export stays when it is exported again', async () => {
    const { key } = new PiSession(world, world.shop).turn('Name me', 'Gladly').save()
    const renames = {
      codex: (threadId) => askCodex(world, 'thread/name/set', { threadId, name: 'Mine' }),
      opencode: (id) => world.must('opencode', ['db', `update session set title = 'Mine' where id = '${id}'`]),
    }
    for (const [to, rename] of Object.entries(renames)) {
      const report = await world.json('export', key, '--to', to)
      await rename(idOf(report))
      assert.deepEqual(await world.json('export', key, '--to', to), report)
      assert.equal((await world.row(report.exportedKey, '--hidden')).title, 'Mine')
    }
  })

  await t.test('an export that Codex never named gets its title when it is repeated', async () => {
    const { key } = new PiSession(world, world.shop)
      .turn('Hello', 'Hi')
      .add({ type: 'session_info', name: 'Greeting' })
      .save()
    const { exportedKey } = await world.json('export', key, '--to', 'codex')
    for (const name of readdirSync(`${world.home}/.codex`).filter((it) => /^(state_|session_index)/.test(it)))
      rmSync(`${world.home}/.codex/${name}`)
    assert.equal((await world.row(exportedKey, '--hidden')).title, 'Hello')
    await world.json('export', key, '--to', 'codex')
    assert.equal((await world.row(exportedKey, '--hidden')).title, 'Greeting')
  })

  await t.test('a history that is too large ends in a compaction', async () => {
    const long = new CodexSession(world, world.shop)
    for (let n = 0; n < 60; n++) long.turn(`Request ${n}.`, `Answer ${n}. ${'word '.repeat(4000)}`)
    const request = await resume(world, await world.json('export', long.save().key, '--to', 'claude'), 'And then')
    assert.deepEqual(
      [count(request, 'Answer 59.'), count(request, 'Answer 3.'), count(request, 'Request 0.')],
      [1, 0, 1],
    )
    assert.ok(JSON.stringify(request.messages).length < 400_000)
  })

  const fresh = () =>
    new CodexSession(world, world.shop).turn('Fresh', 'x'.repeat(100_000)).turn('Second', 'Two').save()
  const keys = async (to) => (await world.json('list', '--hidden', '--source', to)).sessions.map((row) => row.key)

  await t.test('a full disk leaves no file', async () => {
    const [{ key }, before] = [fresh(), await keys('pi')]
    const limited = ['-c', `trap '' XFSZ; ulimit -f 128; exec "$0" export ${key} --to pi`, GANGWAY]
    const { status, stderr } = await world.run('sh', limited)
    assert.deepEqual([status, /Cannot write .* free space/.test(stderr), await keys('pi')], [1, true, before])
    assert.ok(!readdirSync(`${world.dshHome}/gangway`).includes('export.part'))
  })

  await t.test('an import that OpenCode leaves unfinished is removed, or named', async () => {
    const [{ key }, before] = [fresh(), await keys('opencode')]
    // Its last message is made invalid on the way.
    const spoiling = (more) => {
      rmSync(`${world.home}/bin/opencode`)
      const script = `#!/bin/sh\n[ "$1" = import ] && sed -i 's/"text":"Two"/"text":2/' "$2"\n${more}\nexec ${ROOT}.local/agents/opencode "$@"`
      world.write('bin/opencode', script, { mode: 0o755 })
      return world.gangway('export', key, '--to', 'opencode')
    }
    assert.match((await spoiling('')).stderr, /OpenCode did not take the export/)
    assert.deepEqual(await keys('opencode'), before)
    const [, remains] = /unfinished session (\S+) remains/.exec((await spoiling('[ "$1" = session ] && exit 1')).stderr)
    world.installAgent('opencode')
    const report = await world.json('export', key, '--to', 'opencode')
    assert.deepEqual([report.unusableKey, report.exportedKey === remains], [remains, false])
  })

  await t.test('a missing folder or agent is named, and `--cwd` chooses another folder', async () => {
    const homeless = new PiSession(world, `${world.home}/gone`).turn('Where?', 'Nowhere.').save()
    assert.match((await world.gangway('export', homeless.key, '--to', 'claude')).stderr, /does not exist.*--cwd/)
    const report = await world.json('export', homeless.key, '--to', 'claude', '--cwd', 'shop')
    assert.equal((await world.row(report.exportedKey, '--hidden')).cwd, world.shop)
    rmSync(`${world.home}/bin/codex`)
    assert.match((await world.gangway('export', fresh().key, '--to', 'codex')).stderr, /Codex was not found/)
  })
})

test("an export of a DSH session is that agent's thread of it", async (t) => {
  const world = await worldFor(t, { agents: TARGETS, fallback: 'Fine.' })
  const { model, shop } = world
  await world.startDsh()
  const id = await world.dsh.newSession(shop)
  const terminal = async (session, agent = '') => (await world.dsh.command(session, `/terminal ${agent}`)).result.text
  const threadIn = (reply) => reply.split(' ').at(-1)
  model.script('Count the stock', { tools: [AGENTS.claude.shell('echo eleven-boxes')] }, { text: 'Counted.' })
  await world.dsh.command(id, '/permission danger-full-access')
  await world.ask(id, [
    { type: 'text', text: 'Count the stock' },
    { type: 'image', mediaType: 'image/png', data: PIXEL },
  ])
  const firstThread = threadIn(await terminal(id))
  await world.pick(id, 'dsh')
  await world.ask(id, 'Ask DeepSeek')
  const prompts = ['Count the stock', 'Ask DeepSeek']
  const isOneRow = async () =>
    assert.deepEqual(
      (await world.json('list')).sessions.map((row) => row.sessionId),
      [id],
    )

  /** One terminal turn of each of `agents`, each taken in before the next. */
  async function takeTurns(session, reports, agents) {
    for (const [at, agent] of agents.entries()) {
      await resume(world, reports[agent], `Terminal turn ${at}`)
      await eventually(() => world.said(session).at(-1).endsWith(`TERMINAL TURN ${at}`))
    }
  }

  for (const to of TARGETS) {
    await t.test(`${to} has every agent's turns, and its own come back`, async () => {
      const report = await world.json('export', id, '--to', to)
      assert.deepEqual(
        [report.sessionId, report.replacedKey],
        [id, to === 'claude' ? `claude:${firstThread}` : undefined],
      )
      await isOneRow()
      const request = await resume(world, report, `In the ${to} terminal`)
      prompts.push(`In the ${to} terminal`)
      assert.deepEqual(
        prompts.map((text) => count(request, text)),
        prompts.map(() => 1),
      )
      assert.deepEqual(
        [blocksIn(request, 'tool_use')[0].name, blocksIn(request, 'image').length],
        [AGENTS[to].shell('')[0], 1],
      )
      await eventually(() => world.said(id).at(-1) === `assistant: Heard: IN THE ${to.toUpperCase()} TERMINAL`)
      assert.deepEqual([world.prompts(id), world.calls(id).length], [prompts, 1])
      await isOneRow()
      assert.equal(threadIn(await terminal(id, to)), idOf(report))

      await world.pick(id, to)
      prompts.push(`In DSH with ${to}`)
      assert.deepEqual(await world.ask(id, prompts.at(-1)), { kind: 'completed' })
      const inDsh = model.turns(to).at(-1)
      assert.deepEqual(
        [...prompts, 'past-transcript'].map((text) => count(inDsh, text)),
        [...prompts.map(() => 1), 0],
      )
      assert.equal((await world.json('export', id, '--to', to)).exportedKey, report.exportedKey)
      assert.deepEqual(world.prompts(id), prompts)
    })
  }

  await t.test('a thread that is behind gives way to a new one, which a lost state.db does not forget', async () => {
    const behind = (await world.json('list', '--hidden', '--source', 'claude')).sessions.map((row) => row.id)
    const reply = await terminal(id, 'claude')
    assert.deepEqual(
      [behind.includes(threadIn(reply)), await terminal(id, 'claude').then(threadIn)],
      [false, threadIn(reply)],
    )
    const report = { to: 'claude', exportedKey: `claude:${threadIn(reply)}` }
    for (const prompt of ['Before the loss', 'After the loss']) {
      await resume(world, report, prompt)
      prompts.push(prompt)
      await eventually(() => world.said(id).at(-1).endsWith(prompt.toUpperCase()))
      await world.dsh.stop()
      for (const end of ['', '-wal', '-shm']) rmSync(`${world.dshHome}/gangway/state.db${end}`, { force: true })
      await world.startDsh()
    }
    assert.deepEqual(world.prompts(id), prompts)
    await isOneRow()
  })

  await t.test('a running turn is not exported, nor a session without a message', async () => {
    const session = await world.dsh.newSession(shop, 'standard')
    assert.match(await terminal(session, 'pi'), /NOT_LINKED$/)
    const held = gate()
    model.script('Take your time', { text: 'Working', holdUntil: held })
    await world.dsh.prompt(session, 'Take your time')
    await eventually(() => count(model.turns('deepseek').at(-1), 'Take your time'))
    assert.match(await terminal(session, 'pi'), /TURN_RUNNING$/)
    assert.match((await world.gangway('export', session, '--to', 'pi')).stderr, /A turn is running/)
    assert.match(await terminal(session), /claude, codex.*NAME_AN_AGENT$/s)
    await world.dsh.stop('SIGKILL')
    held.open()
    assert.equal((await world.json('export', session, '--to', 'pi')).sessionId, session)
    await world.startDsh()
  })

  await t.test('an import keeps its own source apart from its export', async () => {
    const source = new PiSession(world, shop).turn('Imported prompt', 'Imported answer').save()
    const [{ sessionId }] = (await world.import(source.key)).imported
    const report = await world.json('export', source.key, '--to', 'claude')
    for (const prompt of ['First outside', 'Second outside']) {
      await resume(world, report, prompt)
      await eventually(() => world.said(sessionId).at(-1).endsWith(prompt.toUpperCase()))
    }
    assert.deepEqual(world.prompts(sessionId), ['Imported prompt', 'First outside', 'Second outside'])
    source.turn('Late prompt', 'Late answer').save()
    assert.equal((await world.import(source.key)).skipped[0].reason, 'both-continued')
    assert.match(
      (await world.gangway('export', source.key, '--to', 'codex')).stderr,
      /continued both at its source and in DSH/,
    )
  })

  await t.test('terminals of two agents take turns, and each agent is told what it missed', async () => {
    const session = await world.dsh.newSession(shop, AGENTS.pi.mode)
    await world.ask(session, 'Pi begins')
    await world.pick(session, 'claude')
    await world.ask(session, 'Claude joins')
    const [pi, claude] = world.events(session, 'assistant/message').map(({ data }) => data.message.source.replayState)
    const reports = {
      pi: { to: 'pi', exportedKey: `pi:${pi.response.threadId}` },
      claude: { to: 'claude', exportedKey: `claude:${claude.response.claudeSessionId}` },
    }
    await takeTurns(session, reports, ['claude', 'pi', 'claude'])
    await world.ask(session, 'Back in DSH')
    assert.equal(count(model.turns('claude').at(-1), 'Terminal turn 1'), 1)
  })

  await t.test('so do the terminals of a linked import and of its export', async () => {
    await world.must('pi', AGENTS.pi.turn('Linked prompt'), { cwd: shop })
    const source = (await world.json('list', '--source', 'pi')).sessions.find((row) => row.title === 'Linked prompt')
    const [{ sessionId }] = (await world.import(source.key, { with: 'pi' })).imported
    const claude = await world.json('export', source.key, '--to', 'claude')
    await takeTurns(sessionId, { pi: { to: 'pi', exportedKey: source.key }, claude }, ['pi', 'claude', 'pi'])
    assert.deepEqual([(await world.row(source.key)).status, world.notices(sessionId)], ['imported', []])
  })

  await t.test('an export that nobody has continued is no turn of its session', async () => {
    const source = new PiSession(world, shop).turn('Oldest prompt', 'Yes').turn('Latest prompt', 'Yes').save()
    await world.json('import', source.key, '--last', '1')
    const exported = async (to) =>
      (await world.gangway('show', (await world.json('export', source.key, '--to', to)).exportedKey)).stdout
    for (const to of ['claude', 'gemini']) assert.match(await exported(to), /Oldest prompt/)
    source.turn('Added prompt', 'Yes').save()
    assert.match(await exported('claude'), /Added prompt/)
  })

  await t.test('an export that has become another session stays with that one', async () => {
    const source = new PiSession(world, shop).turn('Twice prompt', 'Twice answer').save()
    const first = await world.json('export', source.key, '--to', 'claude')
    await resume(world, first, 'Its own life')
    const { imported } = await world.import([first.exportedKey, source.key])
    const second = await world.json('export', source.key, '--to', 'claude')
    assert.deepEqual(
      [second.exportedKey === first.exportedKey, second.sessionId, (await world.row(first.exportedKey)).sessionId],
      [false, imported[1].sessionId, imported[0].sessionId],
    )
  })

  await t.test('a thread that lacks a stopped prompt is not current', async () => {
    const [session, held] = [await world.dsh.newSession(shop), gate()]
    await world.ask(session, 'Before the stop')
    const own = threadIn(await terminal(session))
    await world.pick(session, 'dsh')
    model.script('Never answered', { holdUntil: held })
    await world.dsh.prompt(session, 'Never answered')
    await eventually(() => count(model.turns('deepseek').at(-1), 'Never answered'))
    await world.stop(session)
    held.open()
    assert.notEqual(threadIn(await terminal(session, 'claude')), own)
  })

  await t.test("a terminal's turn that DSH has not seen is imported first, and never left out", async () => {
    const sessions = [await world.dsh.newSession(shop), await world.dsh.newSession(shop, 'standard')]
    const threads = []
    for (const session of sessions) {
      await world.ask(session, 'Before DSH ends')
      threads.push(threadIn(await terminal(session, 'claude')))
    }
    await world.dsh.stop()
    for (const [at, session] of sessions.entries()) {
      const key = `claude:${threads[at]}`
      await resume(world, { to: 'claude', exportedKey: key }, 'While DSH is off')
      assert.ok(
        (await world.gangway('export', session, '--to', 'pi')).stderr.includes(`\`gangway import ${key}\` first`),
      )
      await world.json('import', key)
      const report = await world.json('export', session, '--to', 'pi')
      assert.equal(report.sessionId, session)
      assert.match((await world.gangway('show', report.exportedKey)).stdout, /While DSH is off/)
    }
    await world.startDsh()
  })

  await t.test('the session menu gives a command to copy, and a transcript', async () => {
    await world.dsh.rpc('session/rename', { request: { sessionId: id, title: 'Stock <b>take' } })
    const page = await (await pagesFor(t, world))({ permissions: ['clipboard-read', 'clipboard-write'] })
    await openSession(page, 'Stock <b>take')
    // The menu closes if its row moves, as it does while the sidebar fills.
    const choose = (name) =>
      eventually(async () => {
        await page.getByRole('treeitem', { name: 'Stock <b>take' }).last().hover({ timeout: 3000 })
        await page.getByRole('button', { name: 'Session actions for Stock <b>take' }).click({ timeout: 3000 })
        return page
          .getByRole('menuitem', { name })
          .click({ timeout: 3000 })
          .then(() => true)
      })
    await choose('Open in terminal…')
    const dialog = page.getByRole('dialog', { name: 'Open in terminal' })
    await see(dialog, 'Up to date already: Claude Code.')
    await button(dialog, 'pi').dblclick()
    await button(dialog, 'Copy').click()
    await appears(button(dialog, 'Copied'))
    const command = await page.evaluate(() => navigator.clipboard.readText())
    await world.must('sh', ['-c', `${command} -p 'Pasted it'`])
    assert.equal(count(model.turns('pi').at(-1), 'After the loss'), 1)
    await page.keyboard.press('Escape')
    await see(page, 'Pasted it')

    await send(page, '/terminal pi')
    await see(page, command)
    const [download] = await Promise.all([page.waitForEvent('download'), choose('Download as Markdown')])
    const transcript = readFileSync(await download.path(), 'utf8')
    assert.match(download.suggestedFilename(), /^Stock .*take\.md$/)
    assert.match(transcript, /^<h1>Stock &lt;b&gt;take<.*<summary>bash: echo eleven-boxes<.*Pasted it/s)
    await world.json('export', `dsh:${id}`, '--to', 'markdown', '-o', 'stock.md')
    assert.equal(world.read('stock.md'), transcript)
  })
})

test('an export has no secret that only DSH knows, or that became one later', async (t) => {
  const [CONFIGURED, LATER] = ['made-up-gemini-token-51c7', 'made-up-later-token-77d2']
  const config = { agents: { gemini: { env: { GEMINI_TOKEN: CONFIGURED } } } }
  const world = await worldFor(t, { agents: ['gemini'], fallback: 'Fine.', env: { DEPLOY_TOKEN: SECRET }, config })
  await world.startDsh()
  delete world.env.DEPLOY_TOKEN
  const exportOf = async (key) => {
    const report = await world.json('export', key, '--to', 'claude')
    const [project] = readdirSync(`${world.home}/.claude/projects`)
    return { ...report, text: world.read(`.claude/projects/${project}/${idOf(report)}.jsonl`) }
  }

  await t.test("though the agent's own file has it", async () => {
    const session = await world.dsh.newSession(world.shop, AGENTS.gemini.mode)
    await world.dsh.command(session, '/permission danger-full-access')
    world.write('shop/.env', `${SECRET} ${CONFIGURED}`)
    world.model.script('Show it', { tools: [AGENTS.gemini.shell('cat .env')] }, { text: 'Shown.' })
    await world.ask(session, 'Show it')
    const [{ key }] = (await world.json('list')).sessions
    assert.match((await exportOf(key)).text, /\[REDACTED_ENV:DEPLOY_TOKEN\] \[REDACTED_ENV:GEMINI_TOKEN\]/)
    assert.ok(!(await world.gangway('export', key, '--to', 'markdown')).stdout.includes(SECRET))
  })

  await t.test("an agent's configured variables count for any conversation", async () => {
    const { key } = new PiSession(world, world.shop).turn('Which?', CONFIGURED).save()
    assert.match((await exportOf(key)).text, /REDACTED_ENV:GEMINI_TOKEN/)
  })

  await t.test('an earlier export with such a value is not reused, also after a rename', async () => {
    const sessionId = await world.dsh.newSession(world.shop, 'standard')
    await world.ask(sessionId, `Remember ${LATER}`)
    const before = await exportOf(sessionId)
    await world.dsh.rpc('session/rename', { request: { sessionId, title: 'Renamed' } })
    await eventually(async () => (await world.row(`dsh:${sessionId}`)).title === 'Renamed')
    world.env.LATER_TOKEN = LATER
    const { text, unusableKey } = await exportOf(sessionId)
    assert.deepEqual([text.includes(LATER), unusableKey], [false, before.exportedKey])
  })
})
