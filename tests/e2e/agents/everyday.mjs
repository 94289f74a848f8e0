// The part of the conformance suite about a day's work: approvals, commands, background tasks, limits and rewinding.
import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { count } from '../../support/model.mjs'
import { commandOf, eventually, isRunning } from '../../support/world.mjs'

const PLACEHOLDER = '[REDACTED_ENV:SHOP_TOKEN]'

/** Before any prompt. */
export async function listsCommands(t, { world, agent }, sessionId) {
  await t.test("the menu has the agent's commands before the first prompt", async () => {
    await eventually(async () => (await world.dsh.commands(sessionId)).includes(agent.command?.[1] ?? 'memory'))
    assert.deepEqual(
      [world.model.requests, (await world.json('list', '--hidden')).sessions.filter((it) => it.source !== 'dsh')],
      [[], []],
    )
  })
}

/** The session has Full access before and after. */
export async function worksAllDay(t, { world, source, agent, can }, sessionId) {
  const { dsh, model, shop } = world
  const last = () => model.turns(source).at(-1)
  const change = agent.change ?? agent.shell
  const level = (name) => dsh.command(sessionId, `/permission ${name}`)
  const status = () => dsh.json('/session-agent/status', { sessionId })

  await t.test('a command from the menu runs', async () => {
    const turn = world.events(sessionId, 'turn/start').length + 1
    const hasOwn = can('Your own commands and skills in the menu')
    await dsh.command(sessionId, hasOwn ? `/${agent.command[1]} the hall` : '/about')
    assert.deepEqual(await world.turnEnd(sessionId, turn), { kind: 'completed' })
    if (hasOwn)
      return assert.deepEqual([count(last(), 'Sweep under the rug.') > 0, count(last(), 'the hall') > 0], [true, true])
    assert.match(world.said(sessionId).at(-1), /0\.72\.0/)
    const listed = await dsh.commands(sessionId)
    assert.ok(['memory', 'extensions', 'init', 'restore', 'about', 'help'].every((name) => listed.includes(name)))
  })

  await t.test("a rejection's reason reaches the model in the same turn", async () => {
    await level('workspace-write')
    model.script('Use the cellar', { text: 'Understood.' })
    const { effect } = await world.callWithRemark(sessionId, change('echo x | tee ../attic'), {
      reason: 'Use the cellar',
    })
    assert.deepEqual([effect.command, count(last(), 'Use the cellar')], ['echo x | tee ../attic', 1])
  })

  await t.test('an approval holds for the session, also in a new process, and never in Read only', async () => {
    const call = change('tee ../welcome </dev/null')
    const again = change('nice welcome')
    const view = await world.callWithRemark(sessionId, again, { remember: 'session' })
    assert.match(view.forSession[0].text, /welcome/)
    assert.deepEqual(await world.call(sessionId, again), [])
    await dsh.command(sessionId, '/terminal')
    assert.deepEqual([await world.call(sessionId, again), (await world.call(sessionId, call)).length], [[], 1])
    await level('read-only')
    const { forSession, always } = await world.callWithRemark(sessionId, again, {})
    assert.deepEqual([forSession, always], [[], null])
    const { effect } = await world.callWithRemark(sessionId, agent.edit(`${shop}/a.txt`, 'two', 'three'), {})
    const [{ path, oldText, newText }] = effect.diffs
    assert.deepEqual([path, oldText.trim(), newText.trim()], [`${shop}/a.txt`, 'two', 'three'])
    await level('workspace-write')
  })

  // These two agents ask about such a file themselves.
  const outside = world.write('welcome-mat/note.txt', 'one')
  const touch = { claude: () => ['Read', { file_path: outside }], codex: (...words) => agent.edit(outside, ...words) }[
    source
  ]
  if (touch)
    await t.test('a file outside the Workspace is allowed for the session, but not in Read only', async () => {
      await world.callWithRemark(sessionId, touch('one', 'two'), { remember: 'session' })
      assert.deepEqual(await world.call(sessionId, touch('two', 'three')), [])
      await level('read-only')
      assert.equal((await world.call(sessionId, touch('three', 'four'))).length, 1)
      await level('workspace-write')
    })

  await t.test('a rule is saved where the approval says, and does not loosen Read only', async () => {
    const call = change('mkfifo ../welcome-pipe')
    const { always } = await world.callWithRemark(sessionId, call, { remember: 'always' })
    assert.equal(always !== null, can('Always allow'))
    if (always) {
      await eventually(() => world.read(always.file).includes(always.rules[0].text))
      assert.deepEqual(await world.call(sessionId, call), [])
      await level('read-only')
      assert.equal((await world.call(sessionId, agent.shell('mkfifo ../welcome-pipe'))).length, 1)
    }
    await level('danger-full-access')
  })

  await t.test('no placeholder reaches a file', async () => {
    if (!can('Keeps placeholders out of files')) return assert.equal(source, 'gemini')
    for (const call of [agent.write(`${shop}/leak`, PLACEHOLDER), agent.shell(`echo '${PLACEHOLDER}' > leak`)]) {
      const before = count(last(), 'stands for the value of')
      await world.call(sessionId, call)
      assert.deepEqual([existsSync(`${shop}/leak`), count(last(), 'stands for the value of') > before], [false, true])
    }
  })

  await t.test('a background command is a job with a Stop', async () => {
    if (!can('Lists background tasks')) return assert.deepEqual(world.events(sessionId, 'job/registered'), [])
    await world.call(sessionId, agent.background('sleep 985'))
    const { jobId, label } = await eventually(() => world.events(sessionId, 'job/registered').at(-1)?.data)
    const pid = dsh.agentPids().find((pid) => commandOf(pid).join(' ') === 'sleep 985 ')
    await dsh.rpc('job/kill', { request: { sessionId, jobId } })
    await eventually(() => !isRunning(pid))
    const settled = await eventually(() => world.events(sessionId, 'job/settled').at(-1)?.data)
    assert.deepEqual([label, settled.status], ['sleep 985', 'killed'])
    await eventually(async () => (await dsh.command(sessionId, '/terminal')).result.kind === 'success')
  })

  await t.test('tokens add up, and a close limit is shown', async () => {
    const resetsAt = Math.floor(Date.now() / 1000) + 3600
    const headers = {
      'x-codex-primary-used-percent': '85',
      'x-codex-primary-window-minutes': '300',
      'x-codex-primary-reset-at': `${resetsAt}`,
    }
    model.script('Count on', { text: 'Counting.', headers })
    const [before] = (await status()).spent
    await world.ask(sessionId, 'Count on')
    if (can("Counts subagents' tokens"))
      await eventually(async () => (await status()).spent[0].output === before.output + 30)
    else assert.deepEqual((await status()).spent, [])
    // Claude Code reports limits only with a plan's sign-in, which its own test in the page has.
    if (!can('Plan limits') || source === 'claude') return assert.deepEqual((await status()).limits, [])
    const limit = { minutes: 300, subject: null, usedPercent: 85, resetsAt: resetsAt * 1000, isClose: true }
    await eventually(() => world.notices(sessionId).some(({ kind }) => kind === 'limitClose'))
    assert.deepEqual((await status()).limits, [limit])
  })

  await t.test('a rewind restores a file, or says that it cannot', async () => {
    await world.call(sessionId, agent.write(`${shop}/regret.txt`, 'Oops'))
    const [{ id: promptId }] = (await dsh.json('/session-agent/prompts', { sessionId })).prompts
    const { files, losses } = await dsh.json('/session-agent/rewind', { sessionId, promptId, files: true })
    assert.deepEqual(
      [files, losses.files, existsSync(`${shop}/regret.txt`)],
      can('Restores files') ? [['regret.txt'], [], false] : [[], ['regret.txt'], true],
    )
  })
}
