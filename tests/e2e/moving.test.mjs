import assert from 'node:assert/strict'
import { readdirSync, renameSync, rmSync } from 'node:fs'
import { test } from 'node:test'
import { ClaudeSession } from '../support/agents.mjs'
import { appears, button, openDialog, rowOf, see } from '../support/browser.mjs'
import { AGENTS } from '../support/live-agents.mjs'
import { count } from '../support/model.mjs'
import { PiSession } from '../support/pi.mjs'
import { gate, pagesFor, worldFor } from '../support/suite.mjs'
import { eventually } from '../support/world.mjs'

const COMPLETED = { kind: 'completed' }

test('sessions follow a project that has moved', async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.', agents: ['codex', 'pi'] })
  const { model, shop } = world
  const [store, market] = [`${world.home}/store`, `${world.home}/market`]
  await world.startDsh()
  const threadOf = (sessionId) => {
    const { response } = world.events(sessionId, 'assistant/message').at(-1).data.message.source.replayState
    return response.threadId ?? response.claudeSessionId
  }
  const notes = new PiSession(world, world.folder('shop/docs')).turn('Count the pears', 'Twelve.').save()
  const claudeId = await world.claude(shop, 'Begun in a terminal')
  const [ofNotes, ofClaude] = (await world.import([notes.key, `claude:${claudeId}`])).imported
  const old = { notes: ofNotes.sessionId, claude: ofClaude.sessionId }
  for (const agent of ['codex', 'pi', 'dsh'])
    old[agent] = await world.dsh.newSession(shop, AGENTS[agent]?.mode ?? 'standard')
  for (const agent of ['claude', 'codex', 'pi', 'dsh']) await world.ask(old[agent], `Before, with ${agent}`)
  old.branch = (await world.dsh.rpc('session/fork', { request: { sessionId: old.claude } })).sessionId
  await world.ask(old.branch, 'Aside')
  const now = {}

  await t.test('a session in a turn is refused, and a dry run changes nothing', async () => {
    const held = gate()
    model.script('Take your time', { text: 'Working. ', holdUntil: held })
    const ending = world.ask(old.dsh, 'Take your time')
    await eventually(() => world.prompts(old.dsh).includes('Take your time'))
    const { errors } = await world.json('import', `dsh:${old.dsh}`, '--map', `${shop}=${world.folder('elsewhere')}`)
    held.open()
    await ending
    assert.equal(errors[0]?.code, 'SESSION_BUSY')

    renameSync(shop, store)
    assert.match((await world.ask(old.claude, 'Anyone?')).error.message, /choose its new place/)
    const logs = world.logs().size
    const { stdout } = await world.gangway('import', '--map', '~/shop=~/store', '--dry-run')
    assert.deepEqual([stdout.match(/would be moved/g)?.length, world.logs().size], [6, logs])
  })

  await t.test('each gets a successor with all of its log, in the new Workspace', async () => {
    const { imported, errors, batch } = await world.json('import', '--map', '~/shop=~/store')
    assert.deepEqual([errors, batch], [[], null])
    for (const [name, id] of Object.entries(old)) {
      now[name] = imported.find(({ movedFrom }) => movedFrom === id).sessionId
      const outline = (id) => world.events(id).map(({ type, time, data }) => [type, time, data.message])
      assert.deepEqual(outline(now[name]).slice(0, outline(id).length), outline(id))
    }
    await eventually(() => world.archived().length === 6)
    assert.deepEqual(world.archived(), Object.values(old).toSorted())
    assert.deepEqual([world.members(`${store}/docs`), world.members(store).length], [[now.notes], 5])
    const { sessions } = await world.json('list')
    assert.deepEqual(
      sessions.map((row) => [row.sessionId, row.status]).toSorted(),
      Object.values(now)
        .map((id) => [id, 'imported'])
        .toSorted(),
    )
  })

  await t.test('every agent goes on there, and its model has the history once', async () => {
    for (const agent of ['claude', 'codex', 'pi', 'dsh']) {
      assert.deepEqual(await world.ask(now[agent], `After, with ${agent}`), COMPLETED)
      const request = model.turns(agent === 'dsh' ? 'deepseek' : agent).at(-1)
      assert.deepEqual([count(request, `Before, with ${agent}`), JSON.stringify(request).includes(store)], [1, true])
    }
    assert.deepEqual(await world.ask(now.branch, 'And aside'), COMPLETED)
    const isSameThread = (name) => threadOf(now[name]) === threadOf(old[name])
    assert.deepEqual(['claude', 'branch', 'codex', 'pi'].map(isSameThread), [true, true, true, false])
  })

  await t.test('a repeat moves nothing, and new turns reach the successor', async () => {
    const again = await world.json('import', notes.key, `dsh:${old.dsh}`, '--map', '~/shop=~/store')
    assert.deepEqual([again.imported, again.skipped.map((it) => it.sessionId)], [[], [now.notes, now.dsh]])
    notes.turn('And the plums?', 'Nine.').save()
    await world.import(notes.key)
    assert.deepEqual(world.prompts(now.notes), ['Count the pears', 'And the plums?'])
    await world.restartDsh()
    await world.claude(store, 'Back in a terminal', '--resume', claudeId)
    await eventually(() => world.prompts(now.claude).includes('Back in a terminal'))
    assert.equal(world.prompts(now.claude).filter((it) => it === 'Begun in a terminal').length, 1)
  })

  await t.test('the dialog moves them again with one choice, after `state.db` was lost', async () => {
    await world.dsh.stop()
    for (const name of readdirSync(`${world.dshHome}/gangway`).filter((it) => it.startsWith('state.db')))
      rmSync(`${world.dshHome}/gangway/${name}`)
    renameSync(store, market)
    // This makes the folder again, as showing the Workspace does.
    await (await world.startDsh()).rpc('session/create', { request: { cwd: store } })
    const dialog = await openDialog(await (await pagesFor(t, world))())
    await button(rowOf(dialog, 'Count the pears'), 'Choose folder…').waitFor()
    await button(dialog.getByRole('listitem').filter({ hasText: claudeId }), 'Choose folder…').click()
    await see(dialog.page().getByRole('dialog').last(), `${store} is gone. This choice is for all 5 conversations`)
    await dialog.page().keyboard.type('~/market\n')
    await button(dialog, 'Import 5').click()
    await appears(dialog.getByRole('status').getByText('5 moved', { exact: true }))
    const { sessionId, sessionCwd } = await world.row(`claude:${claudeId}`)
    assert.deepEqual([sessionCwd, world.members(market).includes(sessionId)], [market, true])
    assert.deepEqual([await world.ask(sessionId, 'Once more'), threadOf(sessionId)], [COMPLETED, claudeId])
    assert.equal((await world.json('import', notes.key)).skipped[0].sessionId, now.notes)
  })
})

test('a move that ends a link loses no turn of the source', async (t) => {
  const world = await worldFor(t, { agents: ['pi'], config: { follow: 'off' } })
  await world.startDsh()
  const source = new PiSession(world, world.shop).turn('Imported', 'Yes').save()
  const [{ sessionId: open }] = (await world.import(source.key, { with: 'pi' })).imported
  await world.dsh.commands(open)
  source.turn('Waiting', 'Yes').save()
  renameSync(world.shop, `${world.home}/store`)
  const [{ sessionId }] = (await world.json('import', source.key, '--map', '~/shop=~/store')).imported
  await eventually(() => world.prompts(sessionId).includes('Waiting'))
  source.turn('Later', 'Yes').save()
  await world.import(source.key)
  assert.deepEqual(world.prompts(sessionId), ['Imported', 'Waiting', 'Later'])
})

test('a conversation that the relay plugin has linked makes no silent double', async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.' })
  await world.startDsh()
  const links = { version: 1, sessions: { deleted: { claudeSessionId: 'unknown' }, unlinked: {} } }
  const [cart, stock] = await Promise.all(
    ['Fix the cart', 'Count the stock'].map(async (words) => {
      const { key } = new ClaudeSession(world, world.shop).turn(words, 'Done.').save()
      const earlier = await world.dsh.newSession(world.shop, 'standard')
      await world.ask(earlier, 'As the other plugin had it')
      links.sessions[earlier] = { claudeSessionId: key.split(':')[1] }
      return { key, earlier }
    }),
  )
  const file = world.write('.relay/claude-dsh-links.json', JSON.stringify(links))

  await t.test('the command line warns, and archives on request', async () => {
    assert.equal((await world.row(cart.key)).earlierSessionId, cart.earlier)
    const { stderr } = await world.gangway('import', cart.key)
    assert.match(stderr, /has a session for .* too.*--archive-earlier/)
    cart.batch = /gangway undo (\w+)/.exec(stderr)[1]
    await world.gangway('import', cart.key, '--archive-earlier')
    await eventually(() => world.archived().length)
    assert.deepEqual([world.archived(), (await world.row(cart.key)).earlierSessionId], [[cart.earlier], undefined])
  })

  await t.test('the dialog offers the same, and Undo brings the earlier session back', async () => {
    const dialog = await openDialog(await (await pagesFor(t, world))(), null)
    const row = rowOf(dialog, 'Count the stock')
    await see(row, 'The relay plugin has a session for it too.')
    await appears(button(dialog, 'Import 0'))
    const status = dialog.getByRole('combobox', { name: 'Status' })
    await status.selectOption({ label: 'Selected' })
    await row.waitFor({ state: 'detached' })
    await status.selectOption({ label: 'Any status' })
    await row.getByRole('checkbox', { name: 'Archive such sessions on import' }).check()
    await row.getByRole('checkbox', { name: 'Count the stock' }).check()
    await button(dialog, 'Import 1').click()
    await button(dialog, 'Undo').waitFor()
    assert.ok(world.archived().includes(stock.earlier))
    await button(dialog, 'Undo').click()
    await see(dialog, 'Undone: 1 archived')
    assert.deepEqual([world.archived().includes(stock.earlier), world.read(file)], [false, JSON.stringify(links)])
  })

  await t.test('also after the import has moved', async () => {
    await world.json('import', cart.key, '--map', `${world.shop}=${world.folder('store')}`)
    await world.json('undo', cart.batch)
    assert.ok(!world.archived().includes(cart.earlier))
  })

  await t.test('a file that cannot be read is reported', async () => {
    world.write(file, '{"sessions":')
    assert.match((await world.json('list')).problems[0].message, /claude-dsh-links.json .* not recognised/)
  })
})
