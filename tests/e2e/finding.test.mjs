// What was said in DSH can be found, and one conversation is one row.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { CodexSession } from '../support/agents.mjs'
import { button, openDialog, rowOf, see } from '../support/browser.mjs'
import { claudeSessionOf } from '../support/model.mjs'
import { pagesFor, worldFor } from '../support/suite.mjs'
import { eventually } from '../support/world.mjs'

test("DSH's sessions are conversations too", async (t) => {
  const secret = 'made-up-shop-secret'
  const world = await worldFor(t, { fallback: 'Fine.', env: { SHOP_TOKEN: secret }, config: { follow: 'off' } })
  const { shop } = world
  await world.startDsh()
  const thread = () => `claude:${claudeSessionOf(world.model.turns('claude').at(-1))}`
  const rename = (sessionId, title) => world.dsh.rpc('session/rename', { request: { sessionId, title } })
  const rows = async (...flags) => (await world.json('list', ...flags)).sessions
  const found = async (text) => (await world.json('search', text)).sessions
  async function converse(sessionId, ...turns) {
    for (const [agent, prompt] of turns) {
      await world.pick(sessionId, agent)
      await world.ask(sessionId, prompt)
    }
    return sessionId
  }

  const plain = await converse(await world.dsh.newSession(shop, 'standard'), ['dsh', `Only pears ${secret}`])
  await rename(plain, 'Pears')
  const dshFirst = await converse(await world.dsh.newSession(shop, 'standard'), ['dsh', 'Figs'], ['claude', 'Dates'])
  const dshFirstThread = thread()
  const claudeFirst = await converse(await world.dsh.newSession(shop), ['claude', 'Apples'], ['dsh', 'Quinces'])
  const claudeFirstThread = thread()
  await rename(claudeFirst, 'The orchard')
  const codex = new CodexSession(world, shop).turn('Plums', 'Ripe').save()
  const imported = await converse((await world.import(codex.key)).imported[0].sessionId, ['claude', 'Cherries'])
  const importedThread = thread()
  await world.dsh.newSession(shop)
  await world.dsh.stop()

  await t.test('each is one row, under the key that it had first, with no DSH running', async () => {
    assert.deepEqual(
      (await rows()).map((row) => [row.key, row.sessionId, row.with, row.status]),
      [
        [codex.key, imported, 'claude', 'imported'],
        [claudeFirstThread, claudeFirst, 'dsh', 'imported'],
        [`dsh:${dshFirst}`, dshFirst, 'claude', 'imported'],
        [`dsh:${plain}`, plain, 'dsh', 'imported'],
      ],
    )
    assert.deepEqual(
      (await rows('--hidden')).flatMap((row) => (row.hidden === 'alias' ? row.key : [])).sort(),
      [dshFirstThread, importedThread, `dsh:${claudeFirst}`, `dsh:${imported}`].sort(),
    )
    assert.deepEqual(
      [(await world.row(claudeFirstThread)).title, (await rows('--source', 'dsh')).length],
      ['The orchard', 2],
    )
  })

  await t.test('what was said to any agent is found once, and shown', async () => {
    for (const [text, key] of [
      ['pears', `dsh:${plain}`],
      ['dates', `dsh:${dshFirst}`],
      ['apples', claudeFirstThread],
      ['quinces', claudeFirstThread],
      ['plums', codex.key],
      ['cherries', codex.key],
    ])
      assert.deepEqual(
        (await found(text)).map((hit) => [hit.key, hit.matches.length]),
        [[key, 1]],
      )
    for (const key of [codex.key, `dsh:${imported}`])
      assert.match((await world.gangway('show', key)).stdout, /Plums[\s\S]*Ripe[\s\S]*Cherries/)
    assert.match((await world.gangway('show', importedThread)).stdout, /Cherries/)
    assert.match((await world.gangway('show', `dsh:${plain}`)).stdout, /^Pears\n[\s\S]*\[REDACTED_ENV:SHOP_TOKEN]/)
    assert.deepEqual([await found(secret), await found('runtime context')], [[], []])
  })

  await t.test("a terminal's turns in a later thread show on that row, and its key imports them", async () => {
    await world.claude(shop, 'Damsons', '--resume', importedThread.slice('claude:'.length))
    const grown = (await rows()).filter((row) => row.status === 'new-turns')
    assert.deepEqual([grown.map((row) => row.key), (await found('damsons'))[0]?.key], [[codex.key], codex.key])
    assert.equal((await world.json('import', codex.key)).updated[0].key, codex.key)
    assert.deepEqual(
      [world.prompts(imported), (await world.row(codex.key)).status],
      [['Plums', 'Cherries', 'Damsons'], 'imported'],
    )
  })

  await t.test('the scan gives them only when asked, and importing one is a skip', async () => {
    await world.startDsh()
    const scanned = async (body) =>
      (await world.dsh.json('/session-import/scan', body)).candidates.map((it) => it.source)
    assert.deepEqual([await scanned({}), await scanned({ adapterIds: ['dsh'] })], [['codex'], ['dsh', 'dsh']])
    const logs = world.logs().size
    const [{ reason, sessionId }] = (await world.import(`dsh:${plain}`, { copy: true })).skipped
    await world.json('import', '--all', '--with', 'claude', '--source', 'dsh')
    assert.deepEqual([reason, sessionId, world.logs().size], ['already-imported', plain, logs])
  })

  await t.test("the dialog's search finds one, and the hit opens it", async () => {
    const page = await (await pagesFor(t, world))()
    const dialog = await openDialog(page)
    await see(dialog, 'Already imported')
    assert.equal(await rowOf(dialog, /Pears|The orchard/).count(), 0)
    await dialog.getByRole('searchbox').fill('figs')
    await button(rowOf(dialog, dshFirst), 'Open').click()
    await see(page, 'Claude Code answers from here on')
  })

  await t.test('a row outlives its source, and one that is archived is hidden', async () => {
    world.deleteTranscript(claudeFirstThread.slice('claude:'.length))
    assert.equal((await found('apples'))[0].key, `dsh:${claudeFirst}`)
    await world.dsh.rpc('workspace/archiveSession', { request: { sessionId: plain } })
    await eventually(async () => (await world.row(`dsh:${plain}`, '--hidden')).hidden === 'archived')
    assert.deepEqual((await world.dsh.json('/session-import/scan', {})).stranded, [])
  })
})
