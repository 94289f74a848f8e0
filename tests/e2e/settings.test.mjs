// The settings page, and the hint on the first start.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ClaudeSession } from '../support/agents.mjs'
import { appears, button, see } from '../support/browser.mjs'
import { count } from '../support/model.mjs'
import { PiSession } from '../support/pi.mjs'
import { gate, pagesFor, worldFor } from '../support/suite.mjs'
import { eventually } from '../support/world.mjs'

const PATCH = '.dsh/profiles/web/cordis.patch.yml'

test('the footer says once what was found, and leads to the dialog', async (t) => {
  const world = await worldFor(t)
  await world.startDsh()
  assert.deepEqual(await world.dsh.json('/session-import/welcome', {}), { conversations: 0, agents: 0 })
  for (const Session of [ClaudeSession, PiSession, PiSession]) new Session(world, world.shop).turn('Hello', 'Hi').save()
  const page = await (await pagesFor(t, world))()
  await button(page, 'Found 3 conversations from 2 agents').click()
  await appears(page.getByRole('dialog', { name: 'Import sessions' }))
  assert.equal(await page.getByText('Found 3').count(), 0)
  await world.restartDsh()
  assert.deepEqual(await world.dsh.json('/session-import/welcome', {}), { conversations: 0, agents: 0 })
})

test('the settings page', async (t) => {
  const world = await worldFor(t, { agents: ['codex', 'pi'], fallback: 'Fine.' })
  world.write('.pi/agent/models.json', '{"providers": {}}')
  // pi would sign in with the keys that the other agents use.
  const unsigned = '{env: {ANTHROPIC_API_KEY: "", DEEPSEEK_API_KEY: ""}}'
  const row = `# Mine\n- id: gangway\n  config:\n    claudeMaxIdle: !!js 2 + 1\n    maxMessages: 77\n    agents: {pi: ${unsigned}}\n`
  world.write(PATCH, world.read(PATCH) + row)
  const dsh = await world.startDsh()
  const page = await (await pagesFor(t, world))()
  await button(page, 'Plugins').click()
  await page.getByText('Gangway', { exact: true }).first().click()
  const config = async () => (await dsh.json('/session-import/status')).config
  const field = (name) => page.getByLabel(name, { exact: true })
  const agent = (name) => page.getByRole('list', { name: 'Agents' }).getByRole('listitem').filter({ hasText: name })
  const save = async () => {
    await button(page, 'Save').click()
    await appears(page.getByText('Saved', { exact: true }))
  }

  await t.test("shows each agent's version, sign-in and fix, and the doctor's checks", async () => {
    await see(agent(/^Codex/), 'Signed in')
    assert.match(await agent(/^Claude Code/).innerText(), /Signed in\s+2\.1\.358/)
    assert.match(await agent(/^pi/).innerText(), /Signed out\s+1\.10\.0 .*\/login/s)
    assert.match(await agent(/^Gemini/).innerText(), /Not installed.*npm install -g @google/s)
    const checks = page.getByRole('list', { name: 'Checks' })
    await see(checks, 'These variables count as secret')
    assert.match(await checks.innerText(), /dsh\s+OK\s+0\.2\.1-rc\.2\s+plugin\s+OK\s+\S+ in \S+profiles\/web\n/)
  })

  await t.test('tells of a plugin that was updated under the running DSH', async () => {
    const file = '.dsh/profiles/web/node_modules/dsh-gangway/package.json'
    const manifest = world.read(file)
    world.write(file, JSON.stringify({ ...JSON.parse(manifest), version: '99.0.0' }))
    const { checks } = await dsh.json('/gangway/health').finally(() => world.write(file, manifest))
    const { status, message } = checks.find(({ name }) => name === 'plugin')
    assert.equal(status, 'warning')
    assert.match(message, /^99\.0\.0 differs .* Restart DSH\.$/)
  })

  await t.test('does not call an agent signed in that cannot be asked', async () => {
    world.installAgent('gemini')
    const { agents } = await dsh.json('/gangway/health')
    const { isInstalled, isSignedIn } = agents.find(({ title }) => title === 'Gemini CLI')
    assert.deepEqual([isInstalled, isSignedIn ?? null], [true, null])
  })

  await t.test('refuses invalid values, each at its field, and saves none', async () => {
    const before = world.read(PATCH)
    assert.equal(await field('Messages in one import').inputValue(), '77')
    await field('Follow terminals').selectOption('all')
    await field('Messages in one import').fill('many')
    await field('Command of pi').fill('/no/such/pi')
    await button(page, 'Save').click()
    await see(page, 'Enter a whole number of at least 1.')
    await see(page, 'There is no such program.')
    assert.equal(world.read(PATCH), before)
  })

  await t.test('saves into the profile, and keeps the keys that are written there', async () => {
    await field('Messages in one import').fill('')
    await field('Command of pi').fill(`${world.home}/bin/pi`)
    await field('Variables that are not secret').fill('DB_PASSWORD, JWT_SECRET')
    await save()
    const { follow, maxMessages, claudeMaxIdle, redactIgnore } = await config()
    assert.deepEqual(
      [follow, maxMessages, claudeMaxIdle, redactIgnore],
      ['all', 100_000, 3, ['DB_PASSWORD', 'JWT_SECRET']],
    )
    assert.match(world.read(PATCH), /# Mine.*!!js 2 \+ 1.*DEEPSEEK_API_KEY.*command: \S+bin.pi/s)
  })

  await t.test('asks before it ends a running turn', async () => {
    const [sessionId, held] = [await dsh.newSession(world.shop), gate()]
    world.model.script('Take your time', { text: 'Working', holdUntil: held })
    await dsh.prompt(sessionId, 'Take your time')
    await eventually(() => count(world.model.turns('claude').at(-1), 'Take your time'))
    const engine = dsh.enginePid()
    await field('Import automatically').selectOption('workspaces')
    await button(page, 'Save').click()
    await button(page, 'Not now').click()
    assert.deepEqual([dsh.enginePid(), (await config()).autoImport], [engine, 'off'])
    await button(page, 'Save').click()
    await button(page, 'Stop and save').click()
    await appears(page.getByText('Saved', { exact: true }))
    held.open()
    assert.deepEqual([(await world.turnEnd(sessionId, 1)).kind, (await config()).autoImport], ['error', 'workspaces'])
    assert.deepEqual(await world.ask(sessionId, 'Again'), { kind: 'completed' })
  })

  await t.test('says so if another patch overrides the profile', async () => {
    await dsh.stop()
    world.write('.dsh/cordis.patch.yml', '- id: gangway\n  config: {follow: "off"}\n')
    await world.startDsh()
    const reply = await world.dsh.fetch('/gangway/settings/save', { changes: { follow: 'linked' } })
    assert.equal(reply.status, 409)
    assert.match((await reply.json()).message, /overridden by a home patch/)
  })
})
