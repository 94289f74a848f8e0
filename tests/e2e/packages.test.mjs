// Installing from a package or from the repository: as the README says, and through DSH's own `plugin add`.

import assert from 'node:assert/strict'
import { cpSync, readFileSync, renameSync, symlinkSync } from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'node:test'
import { button, see } from '../support/browser.mjs'
import { PiSession } from '../support/pi.mjs'
import { pagesFor, worldFor } from '../support/suite.mjs'
import { eventually, GANGWAY, ROOT } from '../support/world.mjs'

async function withPnpm(t) {
  const world = await worldFor(t, { install: false, fallback: 'Answered.' })
  const env = {
    PATH: `${dirname(process.execPath)}:${ROOT}/node_modules/.bin:${world.env.PATH}`,
    npm_config_offline: 'true',
  }
  const add = async (spec) => {
    await world.must('dsh', ['plugin', '--profile', 'web', 'add', spec], { env })
    world.configure()
  }
  return { world, env, add }
}

async function assertWorks(world) {
  const dsh = await world.startDsh()
  const { imported } = await world.import(new PiSession(world, world.shop).turn('Hello', 'Hi').save().key)
  const sessionId = await dsh.newSession(world.shop)
  await world.ask(sessionId, 'Claude?')
  assert.deepEqual(
    [world.said(sessionId), world.model.turns('claude').length],
    [['user: Claude?', 'assistant: Answered.'], 1],
  )
  await world.reopen(sessionId, imported[0].sessionId)
}

async function assertRefuses(world, fix) {
  const dsh = await world.startDsh()
  await eventually(() => fix.test(dsh.output), 5000).catch(() => assert.fail(dsh.output))
  await dsh.stop()
}

test('the commands of the README work as typed', async (t) => {
  const { world, env } = await withPnpm(t)
  await world.must(process.execPath, [`${ROOT}/scripts/dist.mjs`, GANGWAY, world.home], { env })
  const commandsOf = (name) =>
    [...readFileSync(ROOT + name, 'utf8').matchAll(/^```sh\n(.*?)\n^```/gms)].map(([, lines]) =>
      lines.replace(/ +#.*/g, '').split('\n'),
    )
  const [[pip, ...installing], using] = commandsOf('README.md')
  assert.deepEqual(commandsOf('README.zh.md'), [[pip, ...installing], using])
  // `make tools` has installed that wheel. This is the launcher that it made, which the other tests go around.
  const [, version] = /==(\S+)/.exec(pip)
  const wheel = `${ROOT}.local/dsh-${version}`
  const typed = { PATH: `${wheel}/bin:${world.env.PATH}`, PYTHONPATH: wheel, DSH_HOME: '' }
  const output = await world.must('sh', ['-ec', [...installing.slice(0, -1), ...using].join('\n')], { env: typed })
  assert.match(output, /^Installed .*\nplugin +ok/s)

  world.configure()
  Object.assign(world.env, typed)
  const script = `${installing.filter((line) => line.startsWith('export ')).join('\n')}\nexec ${installing.at(-1)} --port 0`
  world.dshCommand = ['sh', '-c', script]
  await assertWorks(world)
})

test("a release's package", async (t) => {
  const { world, env, add } = await withPnpm(t)
  await add((await world.must(process.execPath, [`${ROOT}/scripts/dist.mjs`, GANGWAY, world.home], { env })).trim())

  await t.test('works with no other part of Gangway on the machine', () => assertWorks(world))

  await t.test("has a title, a description and an icon on DSH's Plugins page", async () => {
    const openPage = await pagesFor(t, world)
    for (const [locale, plugins] of [
      ['en-US', 'Plugins'],
      ['zh-CN', '插件'],
    ]) {
      const page = await openPage({ locale })
      await button(page, plugins).click()
      await see(page, JSON.parse(readFileSync(`${ROOT}/plugin/locale/${locale.slice(0, 2)}.json`)).meta.description)
    }
    const { meta } = (await world.dsh.rpc('pluginManager/listBundles', {})).find((it) => it.name === 'dsh-gangway')
    assert.match(meta.icon, /^data:image\/svg/)
  })

  await t.test('says so if it is for another platform', async () => {
    await world.dsh.stop()
    const [bin, platform] = [
      `${world.dshHome}/profiles/web/node_modules/dsh-gangway/bin`,
      `${process.platform}-${process.arch}`,
    ]
    renameSync(`${bin}/${platform}`, `${bin}/aix-ppc64`)
    await assertRefuses(
      world,
      new RegExp(`is for aix-ppc64, and this machine is ${platform}. Add dsh-gangway-.*-${platform}.tgz`),
    )
  })
})

for (const way of ['folder', 'git URL'])
  test(`the repository's ${way} says how to get the executable, and works with it`, async (t) => {
    const { world, add } = await withPnpm(t)
    const repository = world.folder('repository')
    for (const name of ['package.json', 'plugin'])
      cpSync(`${ROOT}/${name}`, `${repository}/${name}`, { recursive: true })
    const commit = 'git init -q && git add -A && git -c user.name=test -c user.email=test@example.test commit -qm test'
    await world.must('sh', ['-c', commit], { cwd: repository })
    await add(way === 'folder' ? repository : `git+file://${repository}`)
    await assertRefuses(world, /executable is not installed.*cargo install --locked/)
    symlinkSync(GANGWAY, `${world.folder('.cargo/bin')}/gangway`)
    await assertWorks(world)
  })
