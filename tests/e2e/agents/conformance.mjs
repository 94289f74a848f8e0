// One suite for every real agent. The manual's table says which may differ in what, and each cell is checked.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { AGENTS } from '../../support/live-agents.mjs'
import { blocksIn, count } from '../../support/model.mjs'
import { PIXEL } from '../../support/pi.mjs'
import { gate, guardedWorld } from '../../support/suite.mjs'
import { commandOf, eventually, isRunning, ROOT } from '../../support/world.mjs'
import { listsCommands, worksAllDay } from './everyday.mjs'

const COMPLETED = { kind: 'completed' }
const SECRET = 'shop-7f3a9c41d2'

/** The capabilities that the manual states for an agent. */
function statedFor(name) {
  const [table] = /^\| Capability .*?\n\n/ms.exec(readFileSync(`${ROOT}docs/agents.md`, 'utf8'))
  const [head, , ...rows] = table
    .trim()
    .split('\n')
    .map((line) => line.split('|').map((cell) => cell.trim()))
  return new Map(rows.map((row) => [row[1], row[head.indexOf(name)] === 'yes']))
}

export function conform(source) {
  const agent = AGENTS[source]
  test(`${agent.name} conforms`, async (t) => {
    const world = await guardedWorld(t, { mode: agent.mode, agents: [source], env: { SHOP_TOKEN: SECRET } })
    world.installAgent(source, agent.allowing)
    if (agent.command) world.write(...agent.command[0])
    const { model, shop } = world
    const [settings, unchecked] = [world.read(agent.settings), statedFor(agent.name)]
    const can = (capability) => {
      const stated = unchecked.get(capability)
      assert.ok(unchecked.delete(capability), `The manual has no row ${capability}`)
      return stated
    }
    const last = () => model.turns(source).at(-1)
    const counts = (...texts) => texts.map((text) => count(last(), text))
    const hasTool = (pattern) => last().tools.some((tool) => pattern.test(tool.name))
    const level = (sessionId, name) => world.dsh.command(sessionId, `/permission ${name}`)
    const change = agent.change ?? agent.shell
    const has = (name) => existsSync(`${shop}/${name}`)
    const threadOf = (sessionId) => {
      const states = world.events(sessionId, 'assistant/message').map(({ data }) => data.message.source.replayState)
      const { threadId, claudeSessionId } = states.findLast(Boolean).response
      return threadId ?? claudeSessionId
    }
    /** Sends a prompt, and returns once its reply has begun. The reply goes on when `held` opens. */
    async function begin(sessionId, prompt, first, ...replies) {
      const [held, requests] = [gate(), model.turns(source).length]
      model.script(prompt, { text: 'Working on it, slowly. ', ...first, holdUntil: held }, ...replies)
      const ending = world.ask(sessionId, prompt)
      await eventually(() => model.turns(source).length > requests)
      await sleep(300)
      return { held, ending }
    }
    const main = await world.session('/permission danger-full-access')
    await listsCommands(t, { world, agent }, main)

    await t.test('text, reasoning, an image and usage', async () => {
      model.script('First prompt', { thinking: 'Let me think.', text: 'First answer, in several pieces.' })
      const image = { type: 'image', mediaType: 'image/png', data: PIXEL }
      assert.deepEqual(await world.ask(main, [{ type: 'text', text: 'First prompt' }, image]), COMPLETED)
      const [{ data }] = world.events(main, 'assistant/message')
      assert.deepEqual(
        data.message.content.map(({ type, text }) => [type, text.trim()]),
        [
          ['reasoning', 'Let me think.'],
          ['text', 'First answer, in several pieces.'],
        ],
      )
      assert.deepEqual(
        [data.usage.inputTokens, data.usage.outputTokens, blocksIn(last(), 'image').length],
        [120, 30, 1],
      )
      assert.ok(world.events(main, 'request/context').at(-1).data.contextWindow >= 128_000)
    })

    await t.test("calls get DSH's cards", async () => {
      const file = world.write('shop/a.txt', 'one\n')
      const calls = [agent.shell('echo out; exit 3'), agent.read(file), agent.edit(file, 'one', 'two')]
      calls.push(agent.write(`${shop}/b.txt`, 'new'), ...(agent.search ? [agent.search('two')] : []))
      assert.deepEqual(await world.ask(main, world.script(...calls)), COMPLETED)
      const [shell, read, edit, write, search] = world.calls(main)
      assert.deepEqual(
        [shell.name, shell.input.command, shell.text],
        ['bash', 'echo out; exit 3', 'out\n[exit code: 3]'],
      )
      assert.deepEqual([read.name, /one/.test(read.text)], [source === 'codex' ? 'bash' : 'read', true])
      const [{ oldText, newText }] = edit.meta.diffs
      assert.deepEqual([edit.name, oldText.trim(), newText.trim(), world.read(file)], ['edit', 'one', 'two', 'two\n'])
      assert.deepEqual([write.name, write.input.content, search?.name], ['write', 'new\n', agent.search && 'grep'])

      if (!can('To-do list')) return assert.ok(!hasTool(/todo|plan|task/i))
      await world.call(main, agent.todo('Sweep'))
      assert.deepEqual(world.events(main, 'todo/write').at(-1).data.todos, [{ content: 'Sweep', status: 'pending' }])
    })

    await t.test("DSH's own tools run under DSH's permissions", async () => {
      assert.deepEqual(await world.call(main, agent.hostTool('ledger', { amount: 5 })), [])
      const booked = `Booked 5 for ${main} with [REDACTED_ENV:SHOP_TOKEN]`
      assert.deepEqual(
        [world.calls(main).at(-1).name, world.calls(main).at(-1).text, counts(booked)],
        ['ledger', booked, [1]],
      )
      await level(main, 'workspace-write')
      const asked = await world.call(main, agent.hostTool('ledger', { amount: 500 }))
      assert.deepEqual([asked, counts('Booked 500')], [[{ panel: 'approval', text: 'A large amount' }], [0]])
    })

    await t.test('Workspace write edits the Workspace, and asks for more', async () => {
      assert.deepEqual([await world.call(main, agent.write(`${shop}/c.txt`, 'c')), has('c.txt')], [[], true])
      const asked = await world.call(main, change('echo x | tee ../outside'))
      assert.deepEqual([asked.length, has('../outside')], [1, false])
    })

    await t.test("Read only changes nothing unasked, whatever the agent's own rules allow", async () => {
      await level(main, 'read-only')
      assert.deepEqual(await world.call(main, agent.read(`${shop}/a.txt`)), [])
      for (const call of [agent.shell('touch refused'), agent.write(`${shop}/refused`, 'x')]) {
        const asked = await world.call(main, call)
        assert.deepEqual([asked.length, /refused/.test(asked[0].text), has('refused')], [1, true, false])
        assert.ok(world.calls(main).at(-1).isError)
      }
      assert.deepEqual([(await world.call(main, change('touch welcome'))).length, has('welcome')], [1, true])
    })

    await t.test('plan mode changes nothing unasked, even with Full access', async () => {
      await level(main, 'danger-full-access')
      await world.dsh.command(main, '/plan')
      for (const call of [agent.shell('touch planned'), agent.write(`${shop}/planned`, 'x')])
        await world.call(main, call)
      assert.ok(!has('planned'))

      if (can('Questions')) {
        assert.match((await world.call(main, agent.ask))[0].text, /Which colour/)
        assert.match(JSON.stringify(blocksIn(last(), 'tool_result').at(-1)), /Red/)
      } else assert.ok(!hasTool(/^ask|question|user_input/i))

      if (can('Plan review')) {
        world.write('asked.jsonl', '')
        // The new level reaches an agent with the next step, which an instant reply would overtake.
        const build = () => ({ text: 'Building.', holdUntil: sleep(1500), tools: [agent.shell('touch built')] })
        model.script('Plan it', ...agent.plan('# A welcome plan'), build, { text: 'Built.' })
        assert.deepEqual(await world.ask(main, 'Plan it'), COMPLETED)
        assert.deepEqual([world.asked().map(({ text }) => /A welcome plan/.test(text)), has('built')], [[true], true])
      } else {
        assert.ok(!hasTool(/plan/i))
        await world.dsh.command(main, '/plan off')
      }
      assert.deepEqual([await world.call(main, agent.shell('touch free')), has('free')], [[], true])
    })

    await t.test("no secret reaches DSH's log", async () => {
      world.write('shop/token.txt', `token=${SECRET}\n`)
      model.script('Show it', { tools: [agent.shell('cat token.txt')] }, { text: 'Shown.' })
      assert.deepEqual(await world.ask(main, 'Show it'), COMPLETED)
      assert.equal(counts(SECRET)[0] === 0, can('Hides secrets from its model'))
      model.script('Say it', { text: `It is ${SECRET}.`, tools: [agent.shell(`true ${SECRET}`)] }, { text: 'Said.' })
      assert.deepEqual(await world.ask(main, 'Say it'), COMPLETED)
      assert.deepEqual(world.notices(main), [{ kind: 'secretHidden', variable: 'SHOP_TOKEN' }])
      assert.ok(world.said(main).includes('assistant: It is [REDACTED_ENV:SHOP_TOKEN].'))
      assert.ok(!`${JSON.stringify(world.events(main))}${world.dsh.output}`.includes(SECRET.slice(5)))
    })

    await worksAllDay(t, { world, source, agent, can }, main)

    await t.test('a steer arrives once', async () => {
      const { held, ending } = await begin(
        main,
        'Take your time',
        { tools: [agent.shell('true')] },
        { text: 'Unsteered.' },
      )
      model.script('Turn left', { text: 'Turned.' })
      await world.dsh.prompt(main, 'Turn left', 'steer')
      await sleep(300)
      held.open()
      assert.deepEqual(await ending, COMPLETED)
      assert.deepEqual([counts('Turn left'), world.said(main).at(-1)], [[1], 'assistant: Turned.'])
      assert.equal(!world.said(main).includes('assistant: Unsteered.'), can('Steer'))
    })

    await t.test('Stop ends a reply and a command, and the conversation goes on', async () => {
      const { ending } = await begin(main, 'Stop this reply')
      await world.stop(main)
      assert.equal((await ending).kind, 'aborted')
      model.script('Stop this command', { tools: [agent.shell('sleep 987')] })
      const second = world.ask(main, 'Stop this command')
      const pid = await eventually(() => world.dsh.agentPids().find((pid) => commandOf(pid).join(' ') === 'sleep 987 '))
      await world.stop(main)
      assert.equal((await second).kind, 'aborted')
      await eventually(() => !isRunning(pid))
      const reply = { text: 'Working on it, slowly. ', holdUntil: gate() }
      model.script('Stop after a call', { tools: [agent.shell('echo halfway | tr a-z A-Z')] }, reply)
      const third = world.ask(main, 'Stop after a call')
      await eventually(() => count(last(), 'HALFWAY'))
      await sleep(300)
      await world.stop(main)
      assert.equal((await third).kind, 'aborted')
      model.script('After the stops', { text: 'Here.' })
      assert.deepEqual(await world.ask(main, 'After the stops'), COMPLETED)
      assert.deepEqual(counts('Stop this reply', 'Stop this command', 'Stop after a call'), [1, 1, 1])
    })

    await t.test('a refused key names the way to sign in', async () => {
      const refusal = { status: 401, headers: { 'x-should-retry': 'false' }, error: { message: 'Bad key', code: 401 } }
      model.script('Locked out', refusal)
      const { error } = await world.ask(main, 'Locked out')
      assert.deepEqual([error.code, /login|\/auth/.test(error.message)], [`${source.toUpperCase()}_SIGNED_OUT`, true])
    })

    await t.test('a crash names its cause, and the thread resumes with every prompt once', async () => {
      model.script('Signed in again', { text: 'Welcome back.' })
      assert.deepEqual(await world.ask(main, 'Signed in again'), COMPLETED)
      const { ending } = await begin(main, 'Crash now')
      for (const pid of world.dsh.agentPids()) process.kill(pid, 'SIGKILL')
      const { error } = await ending
      assert.deepEqual([error.code, /SIGKILL/.test(error.message)], [`${source.toUpperCase()}_EXITED`, true])
      model.script('After the crash', { text: 'Alive.' })
      assert.deepEqual(await world.ask(main, 'After the crash'), COMPLETED)
      assert.deepEqual(counts('First prompt', 'Stop this reply', 'Crash now', '<past-transcript>'), [1, 1, 1, 0])
    })

    await t.test('a branch has the history up to its start', async () => {
      const atSeq = world.events(main, 'turn/end')[0].seq
      const { sessionId: branch } = await world.dsh.rpc('session/fork', { request: { sessionId: main, atSeq } })
      assert.deepEqual(await world.ask(branch, 'In the branch'), COMPLETED)
      assert.deepEqual(counts('First prompt', 'First answer', 'Turn left'), [1, 1, 0])
      assert.equal(counts('<past-transcript>')[0] === 0, can('Fork'))
      assert.notEqual(threadOf(branch), threadOf(main))
    })

    await t.test(
      'turns that it missed arrive once, even if the turn that brought them was stopped or failed',
      async () => {
        const sessionId = await world.session()
        await world.ask(sessionId, 'Before the change')
        const endings = {
          stopped: () => begin(sessionId, 'Never mind').then(({ ending }) => world.stop(sessionId).then(() => ending)),
          failed: () => world.ask(sessionId, 'Locked out'),
        }
        for (const [name, end] of Object.entries(endings)) {
          await world.pick(sessionId, 'dsh')
          model.script(`Missed and ${name}`, { text: 'Noted.' })
          await world.ask(sessionId, `Missed and ${name}`)
          await world.pick(sessionId, source)
          await end()
          await eventually(async () => (await world.dsh.command(sessionId, '/terminal')).result.kind === 'success')
          model.script('Now really', { text: 'Really.' })
          assert.deepEqual(await world.ask(sessionId, 'Now really'), COMPLETED)
          assert.deepEqual([name, counts(`Missed and ${name}`, 'Before the change', 'Never mind')], [name, [1, 1, 1]])
        }
      },
    )

    await t.test("a terminal's turn comes back by itself, and only that", async () => {
      const [thread, prompts, notices] = [threadOf(main), world.prompts(main), world.notices(main)]
      assert.ok((await world.dsh.command(main, '/terminal')).result.text.endsWith(thread))
      assert.ok((await world.json('resume', main)).command.endsWith(thread))
      model.script('From the terminal', { text: 'Heard in the terminal.' })
      await world.must(source, agent.turn('From the terminal', thread), { cwd: shop })
      await eventually(() => world.said(main).includes('assistant: Heard in the terminal.'))
      model.script('Back in DSH', { text: 'Back.' })
      assert.deepEqual(await world.ask(main, 'Back in DSH'), COMPLETED)
      assert.deepEqual(world.prompts(main), [...prompts, 'From the terminal', 'Back in DSH'])
      assert.deepEqual([counts('From the terminal', 'First prompt'), world.notices(main)], [[1, 1], notices])
      assert.equal((await world.json('import', `${source}:${thread}`)).skipped[0]?.reason, 'already-imported')
    })

    await t.test('a terminal that has the thread open keeps DSH out', async () => {
      await world.dsh.command(main, '/terminal')
      const [held, requests] = [gate(), model.requests.length]
      model.script('Hold on', { text: 'Holding.', holdUntil: held })
      const terminal = spawn(source, agent.hold(threadOf(main)), { cwd: shop, env: world.env })
      const exited = once(terminal, 'exit')
      t.after(() => terminal.kill())
      if (agent.greeting) terminal.stdin.write(`${JSON.stringify(agent.greeting)}\n`)
      else terminal.stdin.end()
      await eventually(() => (agent.greeting ? terminal.stdout.read() : model.requests.length > requests))
      model.script('Knock knock', { text: 'Come in.' })
      const { error } = await world.ask(main, 'Knock knock')
      held.open()
      terminal.stdin.end()
      await exited
      assert.equal(error?.code, can('Detects an open terminal') ? `${source.toUpperCase()}_SESSION_BUSY` : undefined)
    })

    await t.test("the picker has the agent's own models and efforts", async () => {
      const models = await world.models(agent.mode)
      const efforts = models[0].reasoning?.efforts.map(({ id }) => id) ?? []
      assert.deepEqual([models[0].id, efforts.includes('high')], ['default', can('Effort')])
      const sessionId = await world.session()
      const select = (choice) =>
        world.dsh.rpc('session/selectModel', { request: { sessionId, provider: agent.mode, ...choice } })
      await select({ model: 'default', reasoningEffort: efforts.length ? 'high' : undefined })
      await world.ask(sessionId, 'Try hard')
      const usual = last().model
      assert.equal(last().effort ?? last().output_config?.effort, efforts.length ? 'high' : undefined)
      await select({ model: agent.otherModel })
      assert.deepEqual(await world.ask(sessionId, 'Another model'), COMPLETED)
      assert.notEqual(last().model, usual)
      await world.dsh.command(sessionId, '/terminal')
      await select({ model: 'default' })
      await world.ask(sessionId, 'The usual one')
      assert.equal(last().model, usual)
    })

    await t.test('a conversation that is imported with its own agent is that very thread', async () => {
      model.script('Begun outside', { text: 'Outside it is.' })
      await world.must(source, agent.turn('Begun outside'), { cwd: shop })
      const { sessions } = await world.json('list', '--hidden', '--source', source)
      const { key, id } = sessions.find((row) => row.status === 'ready' && !row.sessionId && row.hidden !== 'empty')
      const [{ sessionId, with: chosen }] = (await world.import(key, { with: 'own' })).imported
      model.script('Go on here', { text: 'Going on.' })
      assert.deepEqual(await world.ask(sessionId, 'Go on here'), COMPLETED)
      assert.deepEqual(
        [chosen, threadOf(sessionId), counts('Outside it is', '<past-transcript>')],
        [source, id, [1, 0]],
      )

      model.script('/etc/hosts is odd', { text: 'So it is.' })
      await world.ask(sessionId, '/etc/hosts is odd')
      assert.equal(world.said(sessionId).at(-1), 'assistant: So it is.')

      const requests = model.requests.length
      const { kind, error } = await world.ask(sessionId, '/compact')
      if (!can('`/compact`')) return assert.equal(error.code, `${source.toUpperCase()}_UNSUPPORTED`)
      assert.deepEqual([kind, model.requests.length > requests], ['completed', true])
      // The scripted model counts 120 tokens, and each agent's estimate of its own prompt is far more.
      const { usage } = world.events(sessionId, 'assistant/message').at(-1).data
      assert.equal(usage.inputTokens > 1000, source !== 'opencode')
      assert.deepEqual(await world.ask(sessionId, 'After compacting'), COMPLETED)
      assert.match(JSON.stringify(last().messages), /summar|What did we do/i)
    })

    await t.test('no process outlives DSH, and every log reopens', async () => {
      model.script('Run for ever', { tools: [agent.shell('sleep 986')] })
      await world.dsh.prompt(main, 'Run for ever')
      await eventually(() => world.dsh.agentPids().some((pid) => commandOf(pid).join(' ') === 'sleep 986 '))
      const pids = world.dsh.agentPids()
      await world.dsh.stop('SIGKILL')
      await eventually(() => !pids.some(isRunning), 10_000)
      await world.reopen(...world.logs().keys())
      model.script('A new day', { text: 'Morning.' })
      assert.deepEqual(await world.ask(main, 'A new day'), COMPLETED)
      assert.deepEqual(counts('First prompt', 'Run for ever', 'From the terminal'), [1, 1, 1])
      assert.ok(world.prompts(main).filter((prompt) => prompt === 'Run for ever').length <= 1)
    })

    await t.test('its settings are as they were, and every frame and capability is known', async () => {
      await world.dsh.stop()
      assert.deepEqual([world.read(agent.settings), [...unchecked.keys()]], [settings, []])
      assert.doesNotMatch(world.output, /unknown messages/)
    })
  })
}
