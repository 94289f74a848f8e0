// One session, answered by whichever agent the picker names.
import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { CodexSession } from '../support/agents.mjs'
import { button, openSession, pickModel, see, send } from '../support/browser.mjs'
import { blocksIn, claudeSessionOf, count, dialogue } from '../support/model.mjs'
import { gate, pagesFor, testPlugin, worldFor } from '../support/suite.mjs'
import { eventually, GANGWAY, ROOT } from '../support/world.mjs'

const COMPLETED = { kind: 'completed' }
const HISTORY = /^user: <past-transcript>/
const names = (request) => request.tools.map((tool) => tool.name)

async function setUp(t, options) {
  const world = await worldFor(t, { fallback: 'Fine.', ...options })
  await world.startDsh()
  const sessions = []
  const keep = (id) => sessions[sessions.push(id) - 1]
  return {
    world,
    model: world.model,
    sessions,
    keep,
    fresh: async (preset) => keep(await world.dsh.newSession(world.shop, preset)),
    last: (client) => world.model.turns(client).at(-1),
    /** Who answered each turn. */
    answerers: (sessionId) =>
      [
        ...new Map(
          world.events(sessionId, 'assistant/message').map(({ data }) => [data.turn, data.message.source.provider]),
        ).values(),
      ].map((provider) => (provider === 'claude-code' ? 'claude' : 'dsh')),
  }
}

test('a pick changes the agent of that session', async (t) => {
  const { world, model, sessions, keep, fresh, last, answerers } = await setUp(t)
  const sessionId = await fresh()
  await world.dsh.command(sessionId, '/permission danger-full-access')
  model.script('Claude one', { tools: [['Bash', { command: 'echo from-claude' }]] }, { text: 'Claude first.' })
  model.script(
    'DSH two',
    { tools: [['bash', { command: 'echo from-$((1+1))-dsh', description: 'Say it' }]] },
    { text: 'DSH second.' },
  )

  await t.test("DSH's agent has its own tools, and the other's calls with their results", async () => {
    await world.ask(sessionId, 'Claude one')
    await world.pick(sessionId, 'dsh')
    assert.deepEqual(await world.ask(sessionId, '/clear DSH two @private.txt'), COMPLETED)
    const request = last('deepseek')
    assert.ok(names(request).includes('bash'))
    assert.deepEqual(
      blocksIn(request, 'tool_use').map((call) => call.input.command),
      ['echo from-claude', 'echo from-$((1+1))-dsh'],
    )
    assert.equal(request.messages.find((it) => it.role === 'assistant').content[0].type, 'thinking')
  })

  await t.test('Claude resumes its own thread, and is told once what it missed', async () => {
    const thread = claudeSessionOf(last('claude'))
    world.write('shop/private.txt', 'the private body')
    await world.pick(sessionId, 'claude')
    await world.ask(sessionId, 'Claude three')
    const [one, first, history, three] = dialogue(last('claude'))
    assert.deepEqual([one, first, three], ['user: Claude one', 'assistant: Claude first.', 'user: Claude three'])
    assert.match(history, /^user: <past-transcript>[\s\S]*DSH two[\s\S]*Called bash[\s\S]*from-2-dsh[\s\S]*DSH second/)
    await world.ask(sessionId, 'Claude four')
    assert.deepEqual(
      ['Claude one', 'DSH two', 'the private body'].map((text) => count(last('claude'), text)),
      [1, 1, 0],
    )
    assert.deepEqual(
      [claudeSessionOf(last('claude')), names(last('claude')).includes('mcp__dsh__bash')],
      [thread, false],
    )
  })

  await t.test('the chat shows each change, and where the history goes the first time', async () => {
    await world.pick(sessionId, 'dsh')
    await world.pick(sessionId, 'claude')
    await world.ask(sessionId, 'Claude five')
    assert.deepEqual(world.notices(sessionId), [
      { kind: 'agentChanged', agent: 'DSH', newProvider: 'DeepSeek' },
      { kind: 'agentChanged', agent: 'Claude Code', newProvider: null },
    ])
  })

  await t.test('it holds after a restart, and `/handover` does the same', async () => {
    await world.pick(sessionId, 'dsh')
    await world.reopen(sessionId)
    await world.ask(sessionId, 'DSH six')
    assert.equal((await world.dsh.command(sessionId, '/handover claude')).result.kind, 'success')
    await world.reopen(sessionId)
    await world.ask(sessionId, 'Claude seven')
    assert.equal((await world.dsh.command(sessionId, '/handover dsh')).result.kind, 'success')
    await world.ask(sessionId, 'DSH eight')
    assert.deepEqual(answerers(sessionId).join(' '), 'claude dsh claude claude claude dsh claude dsh')
    assert.deepEqual([count(last('claude'), 'DSH two'), count(last('claude'), 'DSH six'), world.logs().size], [1, 1, 1])
  })

  await t.test('a branch goes on with the agent of its turn, before or after a change', async () => {
    const ends = world.events(sessionId, 'turn/end')
    const branchAt = async (turn) =>
      keep((await world.dsh.rpc('session/fork', { request: { sessionId, atSeq: ends[turn - 1].seq } })).sessionId)
    const [before, after, back] = [await branchAt(1), await branchAt(2), await branchAt(3)]
    await world.ask(back, 'Branch back')
    assert.deepEqual([answerers(back).at(-1), names(last('claude')).includes('mcp__dsh__bash')], ['claude', false])
    await world.ask(before, 'Branch before')
    assert.deepEqual(dialogue(last('claude')), ['user: Claude one', 'assistant: Claude first.', 'user: Branch before'])
    await world.ask(after, 'Branch after')
    assert.equal(answerers(after).at(-1), 'dsh')
    await world.pick(after, 'claude')
    await world.ask(after, 'Branch with Claude')
    assert.deepEqual(
      ['Claude one', 'DSH two', 'Branch after', 'Claude three'].map((text) => count(last('claude'), text)),
      [1, 1, 1, 0],
    )
    const atSeq = world.events(after, 'turn/end').at(-2).seq
    const nested = keep((await world.dsh.rpc('session/fork', { request: { sessionId: after, atSeq } })).sessionId)
    assert.deepEqual([await world.ask(nested, 'Branch of a branch'), answerers(nested).at(-1)], [COMPLETED, 'dsh'])
  })

  for (const [from, to, client] of [
    ['claude', 'dsh', 'claude'],
    ['dsh', 'claude', 'deepseek'],
  ])
    await t.test(`a pick during a turn of ${from} waits for its end, and so does a later steer`, async () => {
      const [sessionId, held] = [await fresh(from === 'dsh' ? 'standard' : 'claude-code'), gate()]
      await world.dsh.command(sessionId, '/permission danger-full-access')
      const call = [from === 'dsh' ? 'bash' : 'Bash', { command: 'true', description: 'Nothing' }]
      model.script(`Slow ${from}`, { text: 'Working', holdUntil: held, tools: [call] }, { text: 'Worked.' })
      model.script(` for ${to}`, { text: 'Fine.' })
      await world.dsh.prompt(sessionId, `Slow ${from}`)
      await eventually(() => last(client) && count(last(client), `Slow ${from}`))
      const modelBefore = last(client).model
      await world.pick(sessionId, to)
      await world.dsh.prompt(sessionId, `Steer for ${to}`, 'steer')
      await world.dsh.prompt(sessionId, `Queued for ${to}`)
      await sleep(300)
      held.open()
      assert.deepEqual(await world.turnEnd(sessionId, 3), COMPLETED)
      assert.deepEqual(
        [answerers(sessionId), count(last(client), 'Steer for'), last(client).model],
        [[from, to, to], 0, modelBefore],
      )
      assert.deepEqual(world.said(sessionId).slice(2, 5), [
        'assistant: Worked.',
        `user: Steer for ${to}`,
        'assistant: Fine.',
      ])
    })

  await t.test('after Stop the pick still holds, and the queue waits', async () => {
    const sessionId = await fresh()
    model.script('Never ends', { text: 'Working', holdUntil: gate() })
    await world.dsh.prompt(sessionId, 'Never ends')
    await eventually(() => count(last('claude'), 'Never ends'))
    await world.dsh.prompt(sessionId, 'Left in the queue')
    await world.pick(sessionId, 'dsh')
    await world.stop(sessionId)
    await sleep(500)
    assert.equal(world.events(sessionId, 'turn/start').length, 1)
    await world.dsh.prompt(sessionId, 'After Stop')
    await world.turnEnd(sessionId, 3)
    assert.deepEqual([count(last('deepseek'), 'Left in the queue'), count(last('claude'), 'Left in the queue')], [1, 0])
  })

  await t.test('a change that is taken back during the turn changes nothing, and steers keep their order', async () => {
    const [sessionId, held] = [await fresh(), gate()]
    model.script('Undecided', { text: 'Working', holdUntil: held })
    await world.dsh.prompt(sessionId, 'Undecided')
    await eventually(() => count(last('claude'), 'Undecided'))
    await world.dsh.command(sessionId, '/handover dsh')
    await world.dsh.prompt(sessionId, 'First steer', 'steer')
    assert.equal((await world.dsh.command(sessionId, '/handover claude')).result.kind, 'success')
    await world.dsh.prompt(sessionId, 'Second steer', 'steer')
    held.open()
    await world.turnEnd(sessionId, 3)
    assert.deepEqual(
      [world.prompts(sessionId), new Set(answerers(sessionId)), world.notices(sessionId)],
      [['Undecided', 'First steer', 'Second steer'], new Set(['claude']), []],
    )
  })

  /** A session of DSH's agent whose turn is held open, and in which Claude has just been picked. */
  async function pickClaudeDuring(prompt) {
    const [sessionId, held] = [await fresh('standard'), gate()]
    model.script(prompt, { text: 'Working', holdUntil: held })
    await world.dsh.prompt(sessionId, prompt)
    await eventually(() => count(last('deepseek'), prompt))
    await world.pick(sessionId, 'claude')
    return { sessionId, held }
  }

  await t.test('a pick outlasts a reload of the plugin during its turn', async () => {
    const { sessionId, held } = await pickClaudeDuring('Reloaded')
    await world.dsh.prompt(sessionId, 'For Claude')
    // DSH saves a pick in the same file as the settings.
    await sleep(2000)
    await world.reconfigure({ claudeMaxIdle: 7 })
    held.open()
    await world.turnEnd(sessionId, 2)
    assert.deepEqual(answerers(sessionId), ['dsh', 'claude'])
  })

  await t.test('and one during which its turn ends', async () => {
    const { sessionId, held } = await pickClaudeDuring('Ends unwatched')
    await sleep(2000)
    await world.unloadPlugin({ claudeMaxIdle: 8 }, [{ insert: [testPlugin(world, 'slow-modes')] }])
    held.open()
    await world.turnEnd(sessionId, 1)
    await eventually(async () => (await world.dsh.fetch('/session-adopt/status')).ok)
    await world.ask(sessionId, 'After the reload')
    assert.deepEqual(answerers(sessionId), ['dsh', 'claude'])
  })

  await t.test('a blank session follows the pick, and a new one keeps the default', async () => {
    const sessionId = await fresh('standard')
    await world.pick(sessionId, 'claude')
    await world.ask(sessionId, 'Blank')
    const other = await fresh('standard')
    await world.ask(other, 'Other')
    assert.deepEqual([answerers(sessionId), answerers(other), world.notices(sessionId)], [['claude'], ['dsh'], []])
  })

  await t.test("an import for DSH's agent gets that, also where Claude Code is the default mode", async () => {
    await world.dsh.stop()
    world.configure(undefined, [{ id: 'agent-preset-registry', config: { default: 'claude-code' } }])
    await world.startDsh()
    const codex = new CodexSession(world, world.shop).turn('From Codex', 'Yes').save()
    const sessionId = keep((await world.import(codex.key)).imported[0].sessionId)
    assert.deepEqual(await world.ask(sessionId, 'Who answers?'), COMPLETED)
    assert.deepEqual([count(last('deepseek'), 'Who answers'), names(last('deepseek')).includes('bash')], [1, true])
  })

  await t.test("every log reopens, and one that was left with DSH's agent goes on without the plugin", async () => {
    await world.reopen(...sessions)
    await world.dsh.stop()
    world.configure()
    await world.must(GANGWAY, ['uninstall'])
    await world.startDsh()
    assert.deepEqual(await world.ask(sessionId, 'Alone'), COMPLETED)
  })
})

test('a change of agent keeps what the session has', async (t) => {
  const config = { contextBudgetTokens: 4000 }
  const { world, model, sessions, keep, fresh, last, answerers } = await setUp(t, { config })

  await t.test('plan mode holds for both, also when it was only just turned on', async () => {
    const sessionId = await fresh('standard')
    await world.dsh.command(sessionId, '/permission danger-full-access')
    await world.ask(sessionId, 'Before the plan')
    await world.dsh.command(sessionId, '/plan')
    await world.pick(sessionId, 'claude')
    await world.ask(sessionId, 'Claude plans')
    assert.match(JSON.stringify(last('claude').messages), /Plan mode is active/)
    await world.pick(sessionId, 'dsh')
    await world.ask(sessionId, 'DSH plans')
    assert.match(JSON.stringify(last('deepseek')), /You are in plan mode/)
  })

  await t.test("after DSH's compaction, Claude is told the turns themselves", async () => {
    const sessionId = await fresh()
    await world.ask(sessionId, `Claude early ${'word '.repeat(500)}`)
    await world.pick(sessionId, 'dsh')
    await world.ask(sessionId, `DSH early ${'word '.repeat(500)}`)
    await world.ask(sessionId, 'DSH late')
    assert.equal((await world.dsh.command(sessionId, '/compact')).result.kind, 'success')
    await world.pick(sessionId, 'claude')
    await world.ask(sessionId, 'Claude late')
    assert.deepEqual(
      ['Claude early', 'DSH early', 'DSH late', '<summary>'].map((text) => count(last('claude'), text)),
      [1, 1, 1, 0],
    )
  })

  await t.test("after Claude's compaction DSH has every turn, and can compact them before its first", async () => {
    const sessionId = await fresh()
    await world.ask(sessionId, `Before compact ${'word '.repeat(500)}`)
    await world.ask(sessionId, '/compact')
    await world.pick(sessionId, 'dsh')
    await eventually(() => world.events(sessionId, 'agent-preset/selected').length)
    assert.equal((await world.dsh.command(sessionId, '/compact')).result.kind, 'success')
    assert.equal(
      count(
        model.requests.findLast((it) => it.client === 'deepseek'),
        'Before compact',
      ),
      1,
    )
    await eventually(() => world.notices(sessionId)[0].newProvider === 'DeepSeek')
    assert.deepEqual([await world.ask(sessionId, 'After compact'), world.notices(sessionId).length], [COMPLETED, 1])
  })

  await t.test("a history too large for DSH's agent is cut to the budget", async () => {
    const sessionId = await fresh()
    for (const n of [1, 2, 3, 4, 5]) await world.ask(sessionId, `Long ${n} ${'word '.repeat(1000)}`)
    await world.pick(sessionId, 'dsh')
    assert.deepEqual(await world.ask(sessionId, 'Short'), COMPLETED)
    assert.deepEqual(
      ['Long 1', 'Long 3', 'Long 5'].map((text) => count(last('deepseek'), text)),
      [1, 0, 1],
    )
  })

  await t.test("Claude's background task goes on, and starts no turn of the other agent's", async () => {
    const sessionId = await fresh()
    await world.dsh.command(sessionId, '/permission danger-full-access')
    const wait = { command: 'until [ -e go ]; do sleep 0.1; done; touch went', run_in_background: true }
    model.script('Wait for it', { tools: [['Bash', wait]] }, { text: 'Waiting.' })
    await world.ask(sessionId, 'Wait for it')
    await world.pick(sessionId, 'dsh')
    await world.ask(sessionId, 'Meanwhile')
    world.write('shop/go', '')
    await eventually(() => world.notices(sessionId).at(-1).kind === 'backgroundTaskEnded')
    await world.pick(sessionId, 'claude')
    assert.deepEqual(await world.ask(sessionId, 'Back again'), COMPLETED)
    assert.deepEqual([existsSync(`${world.shop}/went`), answerers(sessionId)], [true, ['claude', 'dsh', 'claude']])
    assert.deepEqual([count(last('claude'), 'Meanwhile'), count(last('claude'), '<task-notification>') > 0], [1, true])
  })

  await t.test("DSH's job goes on, and its agent finds the result when it is back", async () => {
    const sessionId = await fresh('standard')
    await world.dsh.command(sessionId, '/permission danger-full-access')
    const command = 'until [ -e job ]; do sleep 0.1; done; touch done'
    model.script('Start a job', { tools: [['bash', { command, description: 'Wait', run_in_background: true }]] })
    model.script('List the jobs', { tools: [['job_list', {}]] })
    model.script('Over to Claude', { text: 'Here.' })
    await world.ask(sessionId, 'Start a job')
    await world.pick(sessionId, 'claude')
    await world.ask(sessionId, 'Over to Claude')
    world.write('shop/job', '')
    await eventually(() => existsSync(`${world.shop}/done`))
    // DSH notices the end a little later, and would then wake its own agent.
    await sleep(1500)
    await world.pick(sessionId, 'dsh')
    await world.ask(sessionId, 'List the jobs')
    assert.deepEqual(answerers(sessionId), ['dsh', 'claude', 'dsh'])
    assert.match(world.calls(sessionId).at(-1).text, /completed/)
  })

  await t.test("DSH's goal is paused, since no other agent could finish it", async () => {
    const [sessionId, held] = [await fresh('standard'), gate()]
    model.script('make it green', { text: 'Working', holdUntil: held })
    await world.dsh.command(sessionId, '/goal make it green')
    await eventually(() => count(last('deepseek'), 'make it green'))
    await world.pick(sessionId, 'claude')
    held.open()
    await eventually(() => world.events(sessionId, 'goal/change').at(-1).data.goal.phase === 'paused')
    await sleep(1000)
    assert.deepEqual(answerers(sessionId), ['dsh'])
  })

  await t.test('the agent that failed is not offered, whatever was picked since', async () => {
    const sessionId = await fresh('standard')
    model.script('No credit', { status: 402, error: { type: 'billing_error', message: 'Insufficient Balance' } })
    const { code } = (await world.ask(sessionId, 'No credit')).error
    await world.pick(sessionId, 'claude')
    const offers = async (code) => (await world.dsh.json('/session-agent/offers', { sessionId, code })).offers
    assert.deepEqual(await offers(code), [{ agent: 'claude', title: 'Claude Code', startsOver: false }])
    assert.deepEqual(await offers('CLAUDE_FOLDER_GONE'), [])
    await world.ask(sessionId, 'Something else')
    assert.match(dialogue(last('claude'))[0], /<past-transcript>[\s\S]*No credit/)
  })

  await t.test('an imported session changes agent, in either direction', async () => {
    const codex = new CodexSession(world, world.shop).user('From Codex').shell('ls', 'a').assistant('Listed.').save()
    const fromCodex = keep((await world.import(codex.key)).imported[0].sessionId)
    await world.pick(fromCodex, 'claude')
    await world.ask(fromCodex, 'Claude reads')
    assert.match(dialogue(last('claude'))[0], /<past-transcript>[\s\S]*From Codex[\s\S]*Listed/)

    const thread = await world.claude(world.shop, 'From a terminal')
    const fromClaude = keep((await world.import(`claude:${thread}`)).imported[0].sessionId)
    await world.pick(fromClaude, 'dsh')
    await world.ask(fromClaude, 'DSH reads')
    await world.pick(fromClaude, 'claude')
    await world.ask(fromClaude, 'Claude again')
    assert.deepEqual([claudeSessionOf(last('claude')), count(last('claude'), 'From a terminal')], [thread, 1])
    assert.match(dialogue(last('claude'))[2], HISTORY)
    assert.equal(world.notices(fromCodex)[0].newProvider, 'Claude Code')
  })

  await t.test('a DSH that cannot change a mode refuses the pick, and says why', async () => {
    const sessionId = await fresh()
    await world.ask(sessionId, 'Before the refusal')
    await world.dsh.stop()
    world.configure(config, [{ insert: [{ id: 'older', name: `${ROOT}/tests/support/older-dsh-plugin.mjs` }] }])
    await world.reopen(...sessions)
    await world.pick(sessionId, 'dsh')
    await eventually(() => world.notices(sessionId).length)
    assert.match(world.notices(sessionId)[0].reason, /recompose/)
    await world.ask(sessionId, 'After the refusal')
    assert.deepEqual([answerers(sessionId), world.notices(sessionId).length], [['claude', 'claude'], 1])
    assert.match((await world.dsh.command(sessionId, '/handover dsh')).result.text, /CHANGE_REFUSED/)
  })
})

test('in the page', async (t) => {
  const { world, model, fresh, last, answerers } = await setUp(t, { env: { CLAUDE_CODE_MAX_RETRIES: '0' } })
  // A page that opens takes any blank session for its own.
  const sessionId = await fresh()
  await world.ask(sessionId, 'Begun with Claude')
  const page = await (await pagesFor(t, world))()

  await t.test('the picker changes the agent, with no reload', async () => {
    await openSession(page, /Begun with Claude/)
    await pickModel(page, /DeepSeek/)
    model.script('Over to DSH', { text: 'DSH here.' })
    await send(page, 'Over to DSH')
    await see(page, 'DSH here.')
    await see(page, 'DSH answers from here on')
    await see(page, 'history now also goes to DeepSeek')
    await see(page, 'Standard mode')
    await pickModel(page, /Sonnet/)
    model.script('And back', { text: 'Claude here.' })
    await send(page, 'And back')
    await see(page, 'Claude here.')
    await see(page, 'Claude Code answers from here on')
    await eventually(() => answerers(sessionId).length === 3)
    assert.deepEqual(
      [answerers(sessionId), last('claude').model.includes('sonnet')],
      [['claude', 'dsh', 'claude'], true],
    )
  })

  await t.test('at a plan limit, one click has the other agent answer the prompt', async () => {
    const headers = {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
      'anthropic-ratelimit-unified-reset': String(Date.UTC(2040, 0, 2, 3, 4) / 1000),
    }
    const replies = [{ status: 429, headers, error: { type: 'rate_limit_error', message: 'Limit' } }]
    const sessionId = await fresh()
    world.claudeSettings({ env: { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'made-up-plan-login' } })
    model.script('Fix the cart', () => replies.shift() ?? { text: 'The cart is fixed.' })
    await world.ask(sessionId, 'Fix the cart')
    await openSession(page, /Fix the cart/)
    await see(page, /plan limit is reached until 2040/)
    await sleep(500)
    assert.equal(world.events(sessionId, 'turn/start').length, 1)
    await button(page, 'Continue with DSH').dblclick()
    await see(page, 'The cart is fixed.')
    await world.pick(sessionId, 'claude')
    await world.ask(sessionId, 'An hour later')
    assert.deepEqual(
      ['Fix the cart', 'The cart is fixed'].map((text) => count(last('claude'), text)),
      [1, 1],
    )
    assert.deepEqual(
      [world.events(sessionId, 'turn/start').length, await button(page, 'Continue with DSH').count()],
      [3, 0],
    )
  })

  await t.test("so does a failure of DSH's agent", async () => {
    const replies = [{ status: 402, error: { type: 'billing_error', message: 'Insufficient Balance' } }]
    const sessionId = await fresh('standard')
    model.script('Count the stock', ({ tools }) =>
      tools?.length ? (replies.shift() ?? { text: 'Twelve in stock.' }) : { text: 'Count the stock' },
    )
    await world.ask(sessionId, 'Count the stock')
    await openSession(page, /Count the stock/)
    await button(page, 'Continue with Claude Code').click()
    await see(page, 'Twelve in stock.')
    await eventually(() => answerers(sessionId).length)
    assert.deepEqual([answerers(sessionId), count(last('claude'), 'Count the stock')], [['claude'], 1])
  })

  await t.test('a deleted transcript also offers a new thread, which answers the prompt', async () => {
    const sessionId = await fresh()
    await world.ask(sessionId, 'Soon forgotten')
    const gone = claudeSessionOf(last('claude'))
    await world.json('resume', sessionId)
    world.deleteTranscript(gone)
    model.script('Still there', { text: 'Here again.' })
    await openSession(page, /Soon forgotten/)
    await send(page, 'Still there?')
    await see(page, 'Continue with DSH')
    await button(page, 'Continue in a new Claude Code session').click()
    await see(page, 'Here again.')
    assert.notEqual(claudeSessionOf(last('claude')), gone)
    assert.deepEqual([count(last('claude'), 'Soon forgotten'), count(last('claude'), 'Still there')], [1, 1])
  })
})
