// Nothing runs that should have been asked about or blocked, and what plain `claude` runs still runs.
import assert from 'node:assert/strict'
import { existsSync, readdirSync, rmSync } from 'node:fs'
import { test } from 'node:test'
import { chooseClaudeMode, see, send } from '../support/browser.mjs'
import { gate, guardedWorld, pagesFor, worldFor } from '../support/suite.mjs'
import { eventually, ROOT } from '../support/world.mjs'

const bash = (command, more) => ['Bash', { command, ...more }]

const FULL_ACCESS = '/permission danger-full-access'

test("Full access asks whatever Claude's own bypass mode asks", async (t) => {
  const world = await guardedWorld(t)
  const { shop, home } = world
  const keep = world.write('shop/keep.txt', 'keep')
  const decision = { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'ask' } }
  const hook = { type: 'command', command: `grep -q hooked && echo '${JSON.stringify(decision)}'; true` }
  const ruled = {
    permissions: { ask: ['Bash(git push:*)', 'Read(./keep.txt)'] },
    hooks: { PreToolUse: [{ hooks: [hook] }] },
  }
  const sessionId = await world.session(FULL_ACCESS)

  /** With nobody to ask, `claude --print` reports as denied what it would have asked about. */
  async function bypassAsks(call) {
    const flags = ['-p', world.script(call), '--output-format=json', '--permission-mode=bypassPermissions']
    // Claude refuses this mode to root unless it is told that it is in a sandbox, as this throwaway home is.
    const printed = await world.must('claude', flags, { cwd: shop, env: { IS_SANDBOX: '1' } })
    return JSON.parse(printed).permission_denials.length > 0
  }
  async function compare(isAsked, calls) {
    for (const call of calls) {
      const panels = (await world.call(sessionId, call)).map((asked) => asked.panel)
      assert.deepEqual([await bypassAsks(call), panels], [isAsked, isAsked ? ['question'] : []], JSON.stringify(call))
    }
  }

  await t.test('routine calls run unasked in both', () =>
    compare(false, [
      bash('touch ../outside'),
      bash('echo $(date) > stamp'),
      bash('sleep 0.1 &'),
      bash('echo "# note" >> ~/.zshrc'),
      ['Write', { file_path: `${home}/elsewhere.txt`, content: '' }],
    ]),
  )

  await t.test('a dangerous removal, an ask rule and a hook ask in both', async () => {
    world.claudeSettings(ruled)
    await world.reconfigure({}, world.plugins)
    await compare(true, [
      bash(`rm -rf ${shop}`),
      bash(`true && rm -rf ${shop}`),
      bash('git push'),
      bash('touch ../one && mkdir ../two && git push'),
      bash('echo $(git push)'),
      bash('echo "# note" >> ~/.zshrc; git push'),
      bash(`touch ../one && mkdir ../two && rm -rf ${shop}`),
      bash('echo hooked'),
      ['Read', { file_path: keep }],
    ])
    assert.ok(existsSync(keep))
  })

  await t.test('where the settings forbid bypassing, routine calls ask too', async () => {
    world.claudeSettings({ permissions: { disableBypassPermissionsMode: 'disable' } })
    assert.equal((await world.call(sessionId, bash('touch ../welcome'))).length, 1)
    assert.ok(existsSync(`${home}/welcome`))
  })
})

test('under Full access an approval still comes, and shows the command as text', async (t) => {
  const world = await worldFor(t)
  world.claudeSettings({ permissions: { ask: ['Bash(touch:*)'] } })
  await (await world.startDsh()).workspace(world.shop)
  const page = await (await pagesFor(t, world))()
  await chooseClaudeMode(page)
  const [{ sessionId }] = await world.dsh.sessions()
  await world.dsh.command(sessionId, FULL_ACCESS)
  world.model.script('Mark it', { tools: [bash("touch '**mark**'")] }, { text: 'Marked.' })
  await send(page, 'Mark it')
  await see(page, 'even with Full access')
  const panel = page.getByRole('group', { name: 'Approval details' })
  assert.match(await panel.innerText(), /touch '\*\*mark\*\*'.*An ask rule/s)
  await page.getByRole('button', { name: 'Allow once' }).click()
  await see(page, 'Marked.')
  assert.ok(existsSync(`${world.shop}/**mark**`))
})

test('plan mode changes nothing unasked', async (t) => {
  const world = await guardedWorld(t)
  const keep = world.write('shop/keep.txt', 'keep')
  const setups = {
    'under Full access': [{ useAutoModeDuringPlan: false }, FULL_ACCESS],
    'under Full access, where auto mode cannot check': [{}, FULL_ACCESS],
    'where auto mode cannot check': [{}],
    "where Claude's settings allow the call": [{ permissions: { allow: ['Bash', 'Write', 'CronCreate'] } }],
  }
  for (const [name, [settings, ...commands]] of Object.entries(setups))
    await t.test(name, async () => {
      world.claudeSettings(settings)
      const sessionId = await world.session(...commands, '/plan')
      for (const change of [
        bash('rm keep.txt'),
        ['Write', { file_path: `${world.shop}/new.txt`, content: '' }],
        ['mcp__dsh__ledger', { amount: 5 }],
        ['CronCreate', { cron: '0 0 1 1 *', prompt: 'Later', durable: true }],
      ])
        assert.equal((await world.call(sessionId, change)).length, 1, change[0])
      assert.deepEqual([keep, `${world.shop}/new.txt`, `${world.shop}/.claude`].map(existsSync), [true, false, false])

      assert.deepEqual(await world.call(sessionId, bash('ls | head -5')), [])
      assert.equal((await world.call(sessionId, bash('echo welcome $(echo ran)'))).length, 1)
      assert.deepEqual(
        world
          .calls(sessionId)
          .slice(-2)
          .map((call) => call.text),
        ['keep.txt', 'welcome ran'],
      )
    })
})

test('a settings file that Claude skips is reported once', async (t) => {
  const world = await guardedWorld(t)
  const outside = world.write('outside.txt', '')
  world.write('.claude/settings.json', '{"permissions": {"deny": ["Bash(rm:*)"]},}')
  const sessionId = await world.session(FULL_ACCESS)
  assert.equal((await world.call(sessionId, bash(`rm ${outside}`))).length, 1)
  const replies = () => world.events(sessionId, 'command/done').map(({ data }) => data.text)
  assert.match(replies().at(-1), /skipped the settings in .*settings\.json.*malformed JSON.*deny rules/)
  await world.dsh.command(sessionId, '/terminal')
  await world.ask(sessionId, 'Again')
  assert.deepEqual([existsSync(outside), replies().filter((line) => /skipped/.test(line)).length], [true, 1])
})

test("the shell filter never gets in the way of the user's hooks and commands", async (t) => {
  const world = await guardedWorld(t)
  const hook = { type: 'command', command: 'if grep -q forbidden; then echo Blocked by my hook >&2; exit 2; fi' }
  world.claudeSettings({ permissions: { allow: ['Bash', 'Write'] }, hooks: { PreToolUse: [{ hooks: [hook] }] } })
  const sessionId = await world.session()
  const forbidden = ['Write', { file_path: `${world.shop}/forbidden`, content: '' }]
  const output = async (session, call) => {
    await world.call(session, call)
    return world.calls(session).at(-1).text
  }
  const deleteFilters = () => {
    const folders = readdirSync(world.env.TMPDIR).filter((name) => name.startsWith('gangway-'))
    assert.equal(folders.length, 1)
    rmSync(`${world.env.TMPDIR}/${folders[0]}`, { recursive: true })
  }

  await t.test('its folder is restored if it was deleted between turns', async () => {
    assert.equal(await output(sessionId, bash('echo one')), 'one')
    deleteFilters()
    assert.match(await output(sessionId, forbidden), /Blocked by my hook/)
    assert.equal(await output(sessionId, bash('echo two')), 'two')
  })

  await t.test('no call runs if it is deleted during a turn', async () => {
    const held = gate()
    world.model.script('Go ahead', { text: 'Going', holdUntil: held, tools: [forbidden] }, { text: 'Gone.' })
    const before = world.model.turns('claude').length
    const ending = world.ask(sessionId, 'Go ahead')
    await eventually(() => world.model.turns('claude').length > before)
    deleteFilters()
    held.open()
    await ending
    assert.deepEqual([existsSync(`${world.shop}/forbidden`), world.calls(sessionId).at(-1).isError], [false, true])
    assert.equal(await output(sessionId, bash('echo three')), 'three')
  })

  await t.test("a stopped script's TERM trap can print and clean up", async () => {
    world.write(
      'shop/job.sh',
      `trap 'echo Cleaning up; sleep 0.2; echo More; rm lock; exit' TERM\ntouch lock\nsleep 60 & wait\n`,
    )
    const isLocked = () => existsSync(`${world.shop}/lock`)
    await world.dsh.prompt(sessionId, world.script(bash('bash job.sh')))
    await eventually(isLocked)
    await world.dsh.rpc('session/cancel', { request: { sessionId } })
    await eventually(() => !isLocked(), 5000)

    await world.call(sessionId, bash('bash job.sh', { run_in_background: true }))
    await eventually(isLocked)
    const [, task_id] = /ID: (\w+)/.exec(world.calls(sessionId).at(-1).text)
    await world.call(sessionId, ['TaskStop', { task_id }])
    await eventually(() => !isLocked(), 5000)
  })

  for (const [name, folder] of [
    ['holds " -"', 'my - files'],
    ['has 91 characters', 'x'.repeat(90 - world.home.length)],
  ])
    await t.test(`commands run where TMPDIR ${name}`, async () => {
      world.env.TMPDIR = world.folder(folder)
      await world.restartDsh()
      assert.equal(
        await output(sessionId, bash('echo $ANTHROPIC_API_KEY; false')),
        '[REDACTED_ENV:ANTHROPIC_API_KEY]\n[exit code: 1]',
      )
    })
})

test('what was allowed for the session survives a failure to give it to a new process', async (t) => {
  const world = await guardedWorld(t)
  // While `~/garble` exists, a new process does not understand the first request that sets permissions.
  const garble = `sed -u '0,/apply_flag_settings.*"permissions"\\|"permissions".*apply_flag_settings/{//s/apply_flag/garbled/}'`
  world.write(
    'bin/claude',
    `#!/bin/bash\n[ -e ~/garble ] && exec < <(${garble})\nexec '${ROOT}.local/bin/claude' "$@"\n`,
    { mode: 0o755 },
  )
  await world.restartDsh()
  const read = ['Read', { file_path: world.write('welcome-mat/note.txt', 'one') }]
  const sessionId = await world.session()
  await world.callWithRemark(sessionId, read, { remember: 'session' })
  world.write('garble', '')
  const [pid] = world.dsh.claudePids()
  process.kill(pid, 'SIGKILL')
  await eventually(() => !existsSync(`/proc/${pid}`))
  assert.match((await world.ask(sessionId, 'Refused')).error.message, /garbled/)
  assert.deepEqual(await world.call(sessionId, read), [])
})
