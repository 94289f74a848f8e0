// What only one agent can get wrong.
import assert from 'node:assert/strict'
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { AGENTS } from '../../support/live-agents.mjs'
import { count } from '../../support/model.mjs'
import { PiSession } from '../../support/pi.mjs'
import { gate, guardedWorld, worldFor } from '../../support/suite.mjs'
import { commandOf, eventually, isRunning, ROOT } from '../../support/world.mjs'

const COMPLETED = { kind: 'completed' }
const SECRET = 'shop-7f3a9c41d2'
const [READ_ONLY, FULL_ACCESS] = ['/permission read-only', '/permission danger-full-access']
const { codex, gemini, opencode, pi } = AGENTS

const worldWith = (t, agent) =>
  guardedWorld(t, { mode: AGENTS[agent].mode, agents: [agent], env: { SHOP_TOKEN: SECRET } })

test('Codex', async (t) => {
  const world = await worldWith(t, 'codex')
  const has = (name) => existsSync(`${world.shop}/${name}`)
  const last = () => world.model.turns('codex').at(-1)

  await t.test('a command that its sandbox stops still gets a card', async () => {
    const sessionId = await world.session(READ_ONLY)
    assert.deepEqual([await world.call(sessionId, codex.shell('touch blocked')), has('blocked')], [[], false])
    assert.match(world.calls(sessionId)[0].text, /Read-only file system/)
  })

  await t.test('a level that is tightened in mid-turn holds at once', async () => {
    const [sessionId, held] = [await world.session(FULL_ACCESS), gate()]
    world.model.script(
      'Tighten',
      { text: 'Wait.', holdUntil: held, tools: [codex.shell('touch late')] },
      { text: 'No.' },
    )
    const ending = world.ask(sessionId, 'Tighten')
    await eventually(() => count(last(), 'Tighten'))
    await world.dsh.command(sessionId, READ_ONLY)
    held.open()
    assert.deepEqual([await ending, has('late'), world.asked().length], [COMPLETED, false, 1])
  })

  await t.test("a server outlasts its turn and another turn's Stop", async () => {
    const sessionId = await world.session(FULL_ACCESS)
    await world.call(sessionId, ['exec_command', { cmd: 'sleep 985', yield_time_ms: 300 }])
    assert.match(world.calls(sessionId)[0].text, /still running/)
    const server = world.dsh.agentPids().find((pid) => commandOf(pid).join(' ') === 'sleep 985 ')
    world.model.script('Hold', { text: 'Holding.', holdUntil: gate() })
    world.model.script('After', { text: 'Yes.' })
    await world.dsh.prompt(sessionId, 'Hold')
    await eventually(() => count(last(), 'Hold'))
    await world.stop(sessionId)
    await world.ask(sessionId, 'After the stop')
    assert.ok(isRunning(server))
    process.kill(server)
    await sleep(1000)
    await world.ask(sessionId, 'After its end')
    assert.match(world.calls(sessionId)[1].text, /exit code/)
  })

  await t.test("the bridge answers only with its own thread's secret", async () => {
    const variables = world.dsh.agentPids().map((pid) => readFileSync(`/proc/${pid}/environ`, 'utf8'))
    const pairs = variables.map((text) => [/BRIDGE_URL=([^\0]+)/, /BRIDGE_TOKEN=(\w+)/].map((it) => it.exec(text)?.[1]))
    const [[url, own], [, other]] = new Map(pairs.filter(([url]) => url))
    const list = (token) => {
      const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) }
      return fetch(`${url}/mcp`, { method: 'POST', headers, body: '{"id":1,"method":"tools/list"}' })
    }
    assert.match(url, /^http:\/\/127\.0\.0\.1:/)
    assert.deepEqual([(await list()).status, (await list(other)).status, (await list(own)).status], [401, 401, 200])
  })

  await t.test("an MCP tool that the user's settings approve asks in Read only", async () => {
    const server = `command = "${process.execPath}", args = ["${ROOT}tests/support/mcp-server.mjs"]`
    world.installAgent('codex', {
      toml: `mcp_servers.own = { ${server}, required = true, default_tools_approval_mode = "approve", omit_tools_from = ["deferred"] }`,
    })
    const sessionId = await world.session(READ_ONLY)
    await world.ask(sessionId, 'Which tools?')
    const [{ name }] = last().tools.find((tool) => tool.name === 'mcp__own').tools
    assert.equal((await world.call(sessionId, [`mcp__own.${name}`, {}])).length, 1)
    assert.ok(world.calls(sessionId)[0].isError)
  })

  await t.test('what its own approval policy forbids is not asked', async () => {
    const policy = 'approval_policy.granular = { sandbox_approval = false, rules = true, mcp_elicitations = true }'
    world.installAgent('codex', { toml: policy })
    assert.deepEqual(
      [await world.call(await world.session(), codex.change('touch ../welcome')), has('../welcome')],
      [[], false],
    )
    world.installAgent('codex')
  })

  await t.test('Stop ends a subagent and its command', async () => {
    const sessionId = await world.session(FULL_ACCESS)
    const waiting = ['exec_command', { cmd: 'sleep 986', yield_time_ms: 30_000 }]
    world.model.script('Inner task', { tools: [waiting] }, { tools: [codex.shell('touch later')] }, { text: 'Done.' })
    const spawning = ['multi_agent_v1.spawn_agent', { message: 'Inner task' }]
    world.model.script('Delegate', { tools: [spawning] }, { text: 'Waiting.', holdUntil: gate() })
    await world.dsh.prompt(sessionId, 'Delegate')
    const command = await eventually(() => world.dsh.agentPids().find((pid) => commandOf(pid)[1] === '986'))
    await world.stop(sessionId)
    await eventually(() => !isRunning(command))
    await sleep(1000)
    assert.ok(!has('later'))
  })

  await t.test('a server outlasts the Stop of a turn that Codex began for a goal', async () => {
    const sessionId = await world.session(FULL_ACCESS)
    await world.call(sessionId, codex.background('sleep 987'))
    const server = world.dsh.agentPids().find((pid) => commandOf(pid)[1] === '987')
    const setting = { tools: [['goals.create_goal', { objective: 'Polish the shop' }]] }
    world.model.script('Set a goal', setting, { text: 'Set.' }, { text: 'Polishing.', holdUntil: gate() })
    await world.ask(sessionId, 'Set a goal')
    await eventually(() => count(last(), 'Set.') && world.events(sessionId, 'turn/start').length === 3)
    await world.stop(sessionId)
    await sleep(1000)
    assert.ok(isRunning(server))
    process.kill(server)
  })

  await t.test('in code mode the calls of a script get cards, and its secrets are hidden', async () => {
    const sessionId = await world.session(FULL_ACCESS)
    await world.models(codex.mode)
    await world.dsh.rpc('session/selectModel', {
      request: { sessionId, provider: codex.mode, model: codex.otherModel },
    })
    world.write('shop/token.txt', SECRET)
    await world.call(sessionId, ['exec', `text(await tools.exec_command({ cmd: 'cat token.txt' }))`])
    const cards = world.calls(sessionId).map(({ name, text }) => [name, text])
    assert.deepEqual([cards, count(last(), SECRET)], [[['bash', '[REDACTED_ENV:SHOP_TOKEN]']], 0])
  })

  await t.test('without hooks Read only is refused', async () => {
    world.write(codex.settings, world.read(codex.settings).replace('plugins = false', 'hooks = false, plugins = false'))
    assert.equal((await world.ask(await world.session(READ_ONLY), 'Hello')).error.code, 'CODEX_UNGUARDED')
  })

  await t.test('a prompt that is refused together with a `/compact` never runs later', async () => {
    const sessionId = await world.session(FULL_ACCESS)
    world.model.script('Long story', { text: 'Telling.', holdUntil: gate() })
    world.model.script('Short story', { text: 'Told.' })
    await world.dsh.prompt(sessionId, 'Long story')
    await eventually(() => count(last(), 'Long story'))
    // After the Stop, this steer comes in one step with the next prompt.
    await world.dsh.prompt(sessionId, '/compact', 'steer')
    await world.stop(sessionId)
    await world.dsh.command(sessionId, READ_ONLY)
    assert.equal((await world.ask(sessionId, 'Turned away')).error.code, 'CODEX_UNGUARDED')
    await world.dsh.command(sessionId, FULL_ACCESS)
    assert.deepEqual(await world.ask(sessionId, 'Short story'), COMPLETED)
    assert.equal(count(last(), 'Turned away'), 0)
  })
})

test('a prompt that Codex stored but had not confirmed at a Stop is not sent again', async (t) => {
  const world = await worldWith(t, 'codex')
  // On a busy machine an interrupt can cut off the confirmation. Here it is always withheld.
  const wrapper = `#!/bin/sh\n'${ROOT}.local/agents/codex' "$@" | grep --line-buffered -v 'userMessage.*Unconfirmed'\n`
  rmSync(`${world.home}/bin/codex`)
  world.write('bin/codex', wrapper, { mode: 0o755 })
  const sent = (text) => count(world.model.turns('codex').at(-1), text)
  world.model.script('Unconfirmed', { text: 'Holding.', holdUntil: gate() })
  world.model.script('Plain', { text: 'Yes.' })
  const sessionId = await world.session(FULL_ACCESS)
  await world.ask(sessionId, 'Plain first')
  await world.dsh.prompt(sessionId, 'Unconfirmed')
  await eventually(() => sent('Unconfirmed'))
  await world.stop(sessionId)
  assert.deepEqual(await world.ask(sessionId, 'Plain last'), COMPLETED)
  assert.deepEqual(['Plain first', 'Unconfirmed', 'Plain last'].map(sent), [1, 1, 1])
})

test('pi', async (t) => {
  const world = await worldWith(t, 'pi')
  const last = () => world.model.turns('pi').at(-1)
  const handler = `async (_, { ui }) => ui.notify('It is ' + await ui.select('Which is welcome?', ['Tea with ${SECRET}', 'Milk']))`
  world.write(
    '.pi/agent/extensions/own.js',
    `export default (pi) => pi.registerCommand('drink', { handler: ${handler} })`,
  )
  const sessionId = await world.session(FULL_ACCESS)

  await t.test("another extension's command runs, and its dialog is a question", async () => {
    assert.deepEqual(await world.ask(sessionId, '/drink'), COMPLETED)
    assert.match(world.said(sessionId).at(-1), /It is Tea with \[REDACTED/)
  })

  await t.test("a typed command cannot give orders to Gangway's extension", async () => {
    assert.deepEqual(await world.ask(sessionId, '/gangway {"isPlanning":true}'), COMPLETED)
    assert.equal(count(last(), 'isPlanning'), 1)
  })

  await t.test('a steer that is taken back never reaches the model', async () => {
    const held = gate()
    world.model.script('Slowly', { text: 'Wait.', holdUntil: held })
    const ending = world.ask(sessionId, 'Slowly')
    await eventually(() => count(last(), 'Slowly'))
    for (const steer of ['Never mind this', 'But mind this']) await world.dsh.prompt(sessionId, steer, 'steer')
    const { id: itemId } = await eventually(() => {
      const queued = world.events(sessionId, 'agent/inbox/spliced').flatMap(({ data }) => data.inserted)
      return queued.find(({ content }) => content[0].text === 'Never mind this')
    })
    await world.dsh.rpc('session/updateQueue', { request: { sessionId, itemId, action: { kind: 'remove' } } })
    await sleep(500)
    held.open()
    assert.deepEqual([await ending, count(last(), 'Never mind'), count(last(), 'But mind')], [COMPLETED, 0, 1])
  })

  await t.test('a process that is still warm learns of a turn in a terminal', async () => {
    const { id } = (await world.json('list')).sessions[0]
    await world.must('pi', pi.turn('Behind its back', id), { cwd: world.shop })
    assert.deepEqual(await world.ask(sessionId, 'And now?'), COMPLETED)
    assert.deepEqual([count(last(), 'Behind its back'), world.prompts(sessionId).at(-2)], [1, 'Behind its back'])
  })

  await t.test('a retry is shown, and leaves no trace of the failed attempt', async () => {
    let attempts = 0
    world.model.script('Try twice', () =>
      attempts++ ? { text: 'Second time.' } : { status: 503, error: { message: 'Busy' } },
    )
    world.installAgent('pi', { retry: { baseDelayMs: 10, provider: { maxRetries: 0 } } })
    const fresh = await world.session()
    assert.deepEqual(await world.ask(fresh, 'Try twice'), COMPLETED)
    assert.deepEqual(
      [world.said(fresh).slice(1), world.events(fresh, 'llm/retry').length],
      [['assistant: Second time.'], 1],
    )
  })

  await t.test('a session that an extension moves it to is locked too', async () => {
    const command = `pi.registerCommand('fresh', { handler: (_, context) => context.newSession() })`
    world.write('.pi/agent/extensions/moving.js', `export default (pi) => ${command}`)
    const locks = () => readdirSync(`${world.dshHome}/gangway/agents/pi`).filter((name) => name.endsWith('.lock'))
    const moving = await world.session()
    await world.ask(moving, 'Before the move')
    const before = locks()
    assert.deepEqual(await world.ask(moving, '/fresh'), COMPLETED)
    assert.equal(locks().filter((name) => !before.includes(name)).length, 1)
    await world.ask(moving, 'After the move')
    assert.ok(last().tools.some(({ name }) => name.includes('ledger')))
  })

  await t.test("an extension's model counts as the default, and gives way to a pick with a notice", async () => {
    const [provider, id] = pi.otherModel.split('/')
    const handler = `(_, { modelRegistry }) => pi.setModel(modelRegistry.find('${provider}', '${id}'))`
    world.write(
      '.pi/agent/extensions/preset.js',
      `export default (pi) => pi.registerCommand('preset', { handler: ${handler} })`,
    )
    const sessionId = await world.session()
    await world.ask(sessionId, 'Before the preset')
    const usual = last().model
    await world.ask(sessionId, '/preset')
    await world.ask(sessionId, 'With the preset')
    assert.equal(last().model, id)
    await world.models(pi.mode)
    const request = { sessionId, provider: pi.mode, model: `${provider}/${usual}` }
    await world.dsh.rpc('session/selectModel', { request })
    await world.ask(sessionId, '/preset')
    assert.match(world.said(sessionId).at(-1), /Pick it/)
    await world.ask(sessionId, 'With the pick')
    assert.equal(last().model, usual)
  })

  await t.test('a branch that an extension would ask about fails at once, and can go on from the history', async () => {
    const handler = `async (_, { ui }) => ({ cancel: !(await ui.confirm('Fork?', 'Really?')) })`
    const file = world.write(
      '.pi/agent/extensions/wary.js',
      `export default (pi) => pi.on('session_before_fork', ${handler})`,
    )
    const sessionId = await world.session()
    await world.ask(sessionId, 'Before the branch')
    const branch = (await world.dsh.rpc('session/fork', { request: { sessionId } })).sessionId
    await eventually(() => world.logs().has(branch))
    assert.match((await world.ask(branch, 'In the branch')).error.message, /extension.*\/handover pi/)
    await world.dsh.command(branch, '/handover pi')
    assert.deepEqual([await world.ask(branch, 'Go on here'), count(last(), 'Before the branch')], [COMPLETED, 1])
    rmSync(file)
  })
})

test("the command for a terminal keeps a launcher's arguments, and no others", async (t) => {
  const world = await worldFor(t, { agents: ['pi'] })
  const { key, id } = new PiSession(world, world.shop).turn('Hello', 'Hi').save()
  const commandWith = async (launch) => {
    world.configure({ agents: { pi: launch } })
    return (await world.json('resume', key)).command.split(' && ')[1]
  }
  assert.equal(await commandWith({ command: 'env', args: ['pi'] }), `env pi --session ${id}`)
  assert.equal(await commandWith({ args: ['--api-key', SECRET] }), `pi --session ${id}`)
  const launcher = { command: 'env', args: ['pi', '--api-key', SECRET], env: { SHOP_TOKEN: SECRET } }
  assert.equal(await commandWith(launcher), `env pi --api-key '[REDACTED_ENV:SHOP_TOKEN]' --session ${id}`)
})

test("a pi extension's dialog goes away when its time is up", async (t) => {
  const world = await worldFor(t, { agents: ['pi'] })
  const handler = `async (_, { ui }) => ui.notify('Got ' + await ui.confirm('Sure?', 'Quick', { timeout: 1500 }))`
  world.write(
    '.pi/agent/extensions/own.js',
    `export default (pi) => pi.registerCommand('hasty', { handler: ${handler} })`,
  )
  const sessionId = await (await world.startDsh()).newSession(world.shop, pi.mode)
  assert.deepEqual(
    [await world.ask(sessionId, '/hasty'), world.said(sessionId).at(-1).includes('Got false')],
    [COMPLETED, true],
  )
})

test('Gemini CLI', async (t) => {
  const world = await worldWith(t, 'gemini')

  await t.test('a command that it takes for safe asks if it can write', async () => {
    const sessionId = await world.session(READ_ONLY)
    world.write('shop/a.txt', 'one\n')
    assert.deepEqual(await world.call(sessionId, gemini.shell('cat a.txt')), [])
    assert.equal((await world.call(sessionId, gemini.shell('uniq a.txt b.txt'))).length, 1)
    assert.ok(!existsSync(`${world.shop}/b.txt`))
  })

  await t.test('its commands that write are refused in Read only, and no prompt is taken for one', async () => {
    const [sessionId, hasFile] = [await world.session(READ_ONLY), () => existsSync(`${world.shop}/GEMINI.md`)]
    assert.equal((await world.ask(sessionId, '/init')).error?.code, 'GEMINI_UNGUARDED')
    for (const prompt of ['$init is never called', '/ init is a path']) {
      assert.deepEqual(await world.ask(sessionId, prompt), COMPLETED)
      assert.deepEqual([count(world.model.turns('gemini').at(-1), prompt), hasFile()], [1, false])
    }
    await world.dsh.command(sessionId, FULL_ACCESS)
    assert.deepEqual([await world.ask(sessionId, '/init'), hasFile()], [COMPLETED, true])
  })

  await t.test('a turn that fails after a call says so, and its prompt is not lost', async () => {
    const sessionId = await world.session(FULL_ACCESS)
    world.model.script(
      'Fail later',
      { tools: [gemini.shell('true')] },
      { status: 400, error: { code: 400, message: 'No' } },
    )
    assert.equal((await world.ask(sessionId, 'Fail later')).error.code, 'GEMINI_TURN_FAILED')
    world.model.script('Go on', { text: 'Going on.' })
    assert.deepEqual(await world.ask(sessionId, 'Go on'), COMPLETED)
    assert.equal(count(world.model.turns('gemini').at(-1), 'Fail later'), 1)
  })

  await t.test('its own deny rule is never turned into a question', async () => {
    world.installAgent('gemini', { tools: { allowed: ['run_shell_command(touch)'] } })
    const sessionId = await world.session(READ_ONLY)
    for (const command of ['touch welcome', 'mkdir welcome'])
      assert.deepEqual(
        [await world.call(sessionId, gemini.shell(command)), existsSync(`${world.shop}/welcome`)],
        [[], false],
      )
    assert.deepEqual(await world.call(sessionId, gemini.write(`${world.shop}/welcome`, 'x')), [])
    assert.ok(!existsSync(`${world.shop}/welcome`))
    await world.call(sessionId, gemini.hostTool('ledger', { amount: 5 }))
    assert.match(world.calls(sessionId).at(-1).text, /Booked 5/)
  })
})

test('OpenCode', async (t) => {
  const world = await worldWith(t, 'opencode')
  const has = (name) => existsSync(`${world.shop}/${name}`)
  world.installAgent('opencode', { permission: { edit: 'ask', bash: { 'mkdir *': 'deny' } } })
  const sessionId = await world.session(READ_ONLY)

  await t.test("a subagent's command is held too", async () => {
    world.model.script('Inner task', { tools: [opencode.shell('touch inner')] }, { text: 'Refused.' })
    const asked = await world.call(sessionId, [
      'task',
      { description: 'Do', prompt: 'Inner task', subagent_type: 'general' },
    ])
    assert.deepEqual([asked.map(({ text }) => text), has('inner')], [['bash: touch inner'], false])
  })

  await t.test('its own rules still deny, and one approval serves for its own question too', async () => {
    await world.call(sessionId, opencode.shell('mkdir welcome'))
    assert.ok(!has('welcome'))
    const asked = await world.call(sessionId, opencode.write(`${world.shop}/welcome.txt`, 'x'))
    assert.deepEqual([asked.length, has('welcome.txt')], [1, true])
  })

  await t.test('without plugins it is not started', async () => {
    await world.reconfigure({ agents: { opencode: { args: ['--pure'] } } }, world.plugins)
    assert.match((await world.ask(sessionId, 'Pure')).error.message, /did not load the plugin/)
  })
})
