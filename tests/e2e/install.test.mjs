import assert from 'node:assert/strict'
import { existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { PiSession } from '../support/pi.mjs'
import { worldFor } from '../support/suite.mjs'
import { GANGWAY, ROOT } from '../support/world.mjs'

const PROFILE = '.dsh/profiles/web'

test('install, upgrade and uninstall keep what is the user’s', async (t) => {
  const world = await worldFor(t, { install: false })
  const manifest = () => JSON.parse(world.read(`${PROFILE}/package.json`))
  assert.match(await world.must(GANGWAY, ['install']), /^Installed .*\n {2}dsh web\n.*export PATH=\S+dsh-gangway.bin:/s)
  world.configure({ maxMessages: 7 })
  world.write(`${PROFILE}/package.json`, JSON.stringify({ ...manifest(), description: 'mine' }))
  const [before, patch] = [manifest(), world.read(`${PROFILE}/cordis.patch.yml`)]

  await t.test('installing again works under a running DSH', async () => {
    await world.startDsh()
    assert.match(await world.must(GANGWAY, ['install']), /^Updated /)
    assert.deepEqual(manifest(), before)
    await world.dsh.stop()
  })

  await t.test('the installed copy repairs its own installation', async () => {
    const modules = `${world.home}/${PROFILE}/node_modules`
    rmSync(`${modules}/dsh-gangway`, { recursive: true })
    await world.must(`${world.home}/${PROFILE}/vendor/dsh-gangway/bin/gangway`, ['install'])
    assert.deepEqual(
      readdirSync(modules).filter((name) => name.includes('gangway')),
      ['dsh-gangway'],
    )
    assert.match(await world.must(`${modules}/dsh-gangway/bin/gangway`, ['--version']), /^gangway /)
  })

  await t.test("DSH's own pnpm keeps the plugin", async () => {
    world.write('other/package.json', '{"name": "other", "version": "1.0.0"}')
    symlinkSync(process.execPath, `${world.folder('bin')}/node`)
    const env = { PATH: `${world.home}/bin:${ROOT}/node_modules/.bin:${world.env.PATH}`, npm_config_offline: 'true' }
    await world.must('dsh', ['plugin', '--profile', 'web', 'add', `${world.home}/other`], { env })
    assert.ok((await (await world.startDsh()).fetch('/session-import/sources')).ok)
    await world.dsh.stop()
    await world.must(GANGWAY, ['install'], { env })
  })

  await t.test('uninstalling leaves every session', async () => {
    const [{ sessionId }] = (
      await world.json('import', new PiSession(world, world.shop).turn('Keep me', 'Kept.').save().key)
    ).imported
    await world.must(GANGWAY, ['uninstall'])
    assert.doesNotMatch(world.read(`${PROFILE}/package.json`), /dsh-gangway/)
    assert.equal(existsSync(`${world.home}/${PROFILE}/node_modules/dsh-gangway`), false)
    assert.deepEqual([manifest().description, world.read(`${PROFILE}/cordis.patch.yml`)], ['mine', patch])
    assert.doesNotMatch(await world.must('dsh', ['--profile', 'web', '--dump-config']), /dsh-gangway|registerHooks/)
    await world.startDsh()
    assert.deepEqual(await world.ask(sessionId, 'Still there?'), { kind: 'completed' })
  })
})

test('install says what stands in its way', async (t) => {
  const world = await worldFor(t, { install: false })
  const install = (PATH) => world.run(GANGWAY, ['install'], { env: { PATH } })
  const missing = await install(world.folder('empty'))
  assert.deepEqual([missing.status, /`dsh` is not on PATH.*pipx install/.test(missing.stderr)], [1, true])

  world.write('old/dsh', '#!/bin/sh\necho 0.1.4\n', { mode: 0o755 })
  assert.match((await install(`${world.home}/old`)).stderr, /DSH 0\.1\.4 is not supported.*pipx install/)
  assert.equal(existsSync(world.dshHome), false)

  const bundles = ['@deepseek-ai/dsh-base', 'dsh-session-adopt', 'relay-dsh-plugin-claude']
  world.write(`${PROFILE}/package.json`, JSON.stringify({ dsh: { profile: { bundles } } }))
  const { stderr } = await install(world.env.PATH)
  for (const name of bundles.slice(1)) assert.ok(stderr.includes(`dsh plugin --profile web remove ${name}`))

  await world.must(GANGWAY, ['install', '--profile', 'work'])
  assert.match(world.read('.dsh/profiles/work/package.json'), /dsh-web-app[\s\S]*dsh-gangway/)
})

test('install names the other profiles, and doctor notices another version', async (t) => {
  const world = await worldFor(t, { install: false })
  const desktop = () =>
    world.run(GANGWAY, ['install', '--profile', 'desktop'], { env: { PATH: world.folder('empty') } })
  assert.match((await desktop()).stderr, /Open it once/)
  const bundles = ['@deepseek-ai/dsh-base', '@deepseek-ai/dsh-web-app']
  for (const name of ['desktop', 'my work'])
    world.write(`.dsh/profiles/${name}/package.json`, JSON.stringify({ dsh: { profile: { bundles } } }))
  await world.must('dsh', ['--profile', 'headless', '--dump-config'])
  assert.deepEqual((await world.must(GANGWAY, ['install'])).split('Other profiles:\n')[1].trimEnd().split('\n'), [
    '  desktop (DSH Desktop): gangway install --profile desktop',
    '  headless: has no Web UI, so it needs no plugin',
    "  my work: gangway install --profile 'my work'",
  ])
  assert.match((await desktop()).stdout, /Restart DSH Desktop.*web, which has Gangway/s)
  assert.match(world.read('.dsh/profiles/desktop/package.json'), /dsh-gangway/)
  world.write('.dsh/profiles/desktop/cordis.patch.yml', '- { id: gangway, config: { maxMessages: 9 } }\n')
  const { key } = new PiSession(world, world.shop).turn('Hello', 'Hi').save()
  const { status, stderr } = await world.gangway('resume', key, '--profile', 'desktop')
  assert.deepEqual([status, stderr.includes('only DSH Desktop can read its profile')], [0, true])

  const old = world.write('bin/gangway', '#!/bin/sh\necho gangway 0.0.9\n', { mode: 0o755 })
  world.configure({ maxMessages: 'many' })
  const env = { PATH: `${world.env.PATH}:${world.folder('bin')}` }
  const { checks } = JSON.parse((await world.run(GANGWAY, ['doctor', '--json'], { env })).stdout)
  const statusesOf = (text) => checks.filter(({ message }) => message.includes(text)).map(({ status }) => status)
  assert.deepEqual([`${old} is version 0.0.9`, '`maxMessages` is invalid'].map(statusesOf), [['warning'], ['error']])
  assert.ok(!existsSync(`${world.dshHome}/profiles/gangway-import`))
  assert.match((await world.gangway('install', '--profile', 'headless')).stderr, /has no Web UI/)

  // Someone who has only DSH Desktop.
  await world.must(GANGWAY, ['uninstall'])
  for (const command of ['install', 'uninstall', 'doctor']) {
    const { stdout, stderr } = await world.run(GANGWAY, [command], { env: { PATH: world.folder('empty') } })
    assert.match(stdout + stderr, /--profile desktop/)
  }
})
