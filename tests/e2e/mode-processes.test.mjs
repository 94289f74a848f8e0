import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, renameSync, utimesSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { claudeSessionOf, dialogue } from '../support/model.mjs'
import { PIXEL } from '../support/pi.mjs'
import { gate, worldFor } from '../support/suite.mjs'
import { commandOf, eventually, isRunning } from '../support/world.mjs'

const COMPLETED = { kind: 'completed' }

test('failures, processes and configuration', async (t) => {
  const env = { CLAUDE_CODE_MAX_RETRIES: '0' }
  const world = await worldFor(t, { fallback: 'Fine.', env })
  const { model, shop } = world
  const [halfMade, unrelated] = ['0123456789ab', 'notes'].map((name) => world.folder(`tmp/gangway-shell-${name}`))
  for (const folder of [halfMade, unrelated]) utimesSync(folder, 0, 0)
  const dsh = await world.startDsh()
  const sessions = []
  const fresh = async () => sessions[sessions.push(await dsh.newSession(shop)) - 1]
  const last = () => model.turns('claude').at(-1)
  const failure = async (sessionId, prompt) => (await world.ask(sessionId, prompt)).error ?? {}

  await t.test('a folder that a killed engine had half made is removed', async () => {
    await eventually(() => !existsSync(halfMade))
    assert.ok(existsSync(unrelated))
  })

  await t.test('limits, overload and a crash each have a code, and keep the text so far', async () => {
    const sessionId = await fresh()
    const refusal = (status, type, headers) => ({ status, headers, error: { type, message: 'Scripted refusal' } })
    const planLimit = {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
      'anthropic-ratelimit-unified-reset': String(Date.UTC(2040, 0, 2, 3, 4) / 1000),
    }
    model.script('Too fast', refusal(429, 'rate_limit_error'))
    model.script('Too busy', refusal(529, 'overloaded_error'))
    model.script('Too much', refusal(429, 'rate_limit_error', planLimit))
    assert.equal((await failure(sessionId, 'Too fast')).code, 'CLAUDE_RATE_LIMITED')
    assert.equal((await failure(sessionId, 'Too busy')).code, 'CLAUDE_OVERLOADED')
    world.claudeSettings({ env: { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'made-up-plan-login' } })
    const limited = await failure(await fresh(), 'Too much')
    world.claudeSettings({})
    assert.equal(limited.code, 'CLAUDE_PLAN_LIMIT')
    assert.match(limited.message, /until 2040-01-0\d/)

    model.script('Crash now', { text: 'So far so good', holdUntil: gate() })
    const crashed = await fresh()
    const ending = failure(crashed, 'Crash now')
    await eventually(() => dialogue(last()).includes('user: Crash now'))
    await sleep(1000)
    process.kill(
      dsh.claudePids().find((pid) => commandOf(pid).join().includes(claudeSessionOf(last()))),
      'SIGKILL',
    )
    assert.equal((await ending).code, 'CLAUDE_EXITED')
    assert.equal(world.said(crashed).at(-1), 'assistant: So far so good')
    assert.deepEqual(await world.ask(crashed, 'Recover'), COMPLETED)
  })

  await t.test('a second process on the session is refused, and its turns are seen once it left', async () => {
    const sessionId = await fresh()
    await world.ask(sessionId, 'From DSH')
    const id = claudeSessionOf(last())
    const protocol = ['--input-format=stream-json', '--output-format=stream-json', '--verbose']
    const other = spawn('claude', [...protocol, `--resume=${id}`], { cwd: shop, env: world.env })
    t.after(() => other.kill())
    await eventually(async () => (await world.must('claude', ['agents', '--json'])).includes(`${other.pid}`))
    const refused = await failure(sessionId, 'While shared')
    assert.equal(refused.code, 'CLAUDE_SESSION_BUSY')
    assert.match(refused.message, new RegExp(`process ${other.pid}\\).*Exit that one`))
    await world.reconfigure({ claudeMaxIdle: 7 })
    assert.equal((await failure(sessionId, 'At spawn')).code, 'CLAUDE_SESSION_BUSY')
    other.kill()
    await once(other, 'exit')

    assert.deepEqual(await world.ask(sessionId, 'Alone again'), COMPLETED)
    await world.claude(shop, 'From the terminal', `--resume=${id}`)
    await world.ask(sessionId, 'Back in DSH')
    assert.deepEqual(
      dialogue(last()).filter((line) => line.startsWith('user')),
      ['From DSH', 'Alone again', 'From the terminal', 'Back in DSH'].map((text) => `user: ${text}`),
    )
  })

  await t.test('a failed resume keeps the link, and starts no replacement', async () => {
    const sessionId = await fresh()
    await world.ask(sessionId, 'Keep me')
    const [id, requests] = [claudeSessionOf(last()), model.turns('claude').length]
    await world.reconfigure({ claudeMaxIdle: 6 })
    renameSync(`${world.home}/.claude/projects`, `${world.home}/away`)
    assert.equal((await failure(sessionId, 'Still there?')).code, 'CLAUDE_RESUME_FAILED')
    assert.equal(model.turns('claude').length, requests)
    renameSync(`${world.home}/away`, `${world.home}/.claude/projects`)
    await world.ask(sessionId, 'And now?')
    assert.deepEqual([claudeSessionOf(last()), dialogue(last())[0]], [id, 'user: Keep me'])
  })

  await t.test('idle processes are capped, oldest first', async () => {
    await world.reconfigure({ claudeMaxIdle: 2 })
    await world.ask(await fresh(), 'One')
    const [oldest] = dsh.claudePids()
    for (const prompt of ['Two', 'Three']) await world.ask(await fresh(), prompt)
    await eventually(() => !isRunning(oldest))
    assert.equal(dsh.claudePids().length, 2)
  })

  await t.test('an idle process is retired, but not while a background task runs', async () => {
    await world.reconfigure({ claudeIdleMs: 200, claudeRequestTimeoutMs: 4000 })
    const sessionId = await fresh()
    await dsh.command(sessionId, '/permission danger-full-access')
    const wait = { command: 'until [ -e done ]; do sleep 0.1; done', run_in_background: true }
    model.script('Wait for it', { tools: [['Bash', wait]] }, { text: 'Waiting.' })
    await world.ask(sessionId, 'Wait for it')
    await sleep(1000)
    assert.equal(dsh.claudePids().length, 1)
    world.write('shop/done', '')
    await world.turnEnd(sessionId, 2)
    await eventually(() => dsh.claudePids().length === 0)

    model.script('Fall silent', { text: 'Hush', holdUntil: gate() })
    assert.equal((await failure(sessionId, 'Fall silent')).code, 'CLAUDE_TIMEOUT')
  })

  await t.test('local plugins load once and in order, on resume too, and a failure is told', async () => {
    const sessionId = await fresh()
    await world.ask(sessionId, 'Before plugins')
    assert.doesNotMatch(commandOf(dsh.claudePids()[0]).join(), /plugin/)
    world.write('kit/.claude-plugin/plugin.json', '{"name": "kit"}')
    world.write('kit/skills/wrap/SKILL.md', '---\nname: wrap\ndescription: Wraps parcels neatly\n---\nWrap it.')
    const claudePlugins = [
      { type: 'local', path: '../kit' },
      { type: 'local', path: '/no/such/plugin', skipMcpDiscovery: true },
    ]
    await world.reconfigure({
      claudePlugins,
      claudeSettingSources: ['user'],
      claudeArgs: ['--append-system-prompt', 'Be terse.'],
    })
    world.write('shop/CLAUDE.md', 'Project memory.')
    await world.ask(sessionId, 'With plugins')
    assert.deepEqual(
      commandOf(dsh.claudePids()[0]).filter((argument) => argument.startsWith('--plugin')),
      ['--plugin-dir=../kit', '--plugin-dir-no-mcp=/no/such/plugin'],
    )
    assert.deepEqual(JSON.stringify(last()).match(/kit:wrap: Wraps parcels|Project memory/g), [
      'kit:wrap: Wraps parcels',
    ])
    await world.ask(sessionId, 'Once more')
    assert.equal(world.said(sessionId).filter((line) => /did not load.*\/no\/such\/plugin/.test(line)).length, 1)
    await world.ask(await fresh(), 'A new one')
    assert.match(JSON.stringify(last().system), /Be terse/)
  })

  await t.test('a claude without the protocol is named too old, and cli is its fallback', async () => {
    const refuse = `echo "error: unknown option '--input-format'" >&2; exit 1`
    const script = `#!/bin/sh\necho >> "$HOME/started"\ncase "$*" in *--input-format*) ${refuse};; esac\nexec claude "$@"\n`
    const claudeCodeExecutablePath = world.write('old-claude', script, { mode: 0o755 })
    await world.reconfigure({
      claudeCodeExecutablePath,
      claudeBackend: 'cli',
      claudePlugins: [{ type: 'local', path: 'kit' }],
    })
    const sessionId = await fresh()
    assert.equal((await failure(sessionId, 'Plugins?')).code, 'CLAUDE_LOCAL_PLUGINS_REQUIRE_SDK')
    assert.ok(!existsSync(`${world.home}/started`))

    await world.reconfigure({ claudeCodeExecutablePath })
    assert.match((await failure(sessionId, 'Protocol?')).message, /too old.*2\.1\.358/)

    await world.reconfigure({ claudeCodeExecutablePath, claudeBackend: 'cli' })
    model.script('Plain text', { tools: [['Bash', { command: 'node -v; touch ../unasked' }]] }, { text: 'Plainly.' })
    assert.deepEqual(await world.ask(sessionId, 'Plain text'), COMPLETED)
    assert.match(world.said(sessionId).slice(-3).join(), /Text-only backend.*Plainly.*Calls denied/s)
    await world.ask(sessionId, 'More text')
    assert.equal(dialogue(last())[0], 'user: Plain text')
    const image = [{ type: 'image', mediaType: 'image/png', data: PIXEL }]
    assert.equal((await failure(sessionId, image)).code, 'CLAUDE_IMAGES_REQUIRE_SDK')
  })

  await t.test('every session reopens', () => world.reopen(...sessions))
})
