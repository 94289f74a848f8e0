import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { test } from 'node:test'
import { ClaudeSession, CodexSession, GeminiSession } from '../support/agents.mjs'
import { appears, button, hasFocus, holdStream, openDialog, rowOf, see } from '../support/browser.mjs'
import { PiSession } from '../support/pi.mjs'
import { pagesFor, worldFor } from '../support/suite.mjs'
import { eventually } from '../support/world.mjs'

test('the import dialog', async (t) => {
  const world = await worldFor(t)
  const { shop } = world
  await (await world.startDsh()).workspace(shop)
  const openPage = await pagesFor(t, world)
  let page = await openPage({ permissions: ['clipboard-read', 'clipboard-write'] })
  let dialog = await openDialog(page)
  const reopen = async (scope) => {
    await button(dialog, 'Close').click()
    dialog = await openDialog(page, scope)
  }
  const search = (text) => dialog.getByRole('searchbox').fill(text)
  const tick = (name) => dialog.getByRole('checkbox', { name, exact: true }).check()
  const filter = (name, label) => dialog.getByRole('combobox', { name }).selectOption({ label })
  const result = (text) => appears(dialog.getByRole('status').getByText(text, { exact: true }))
  const shows = (...titles) =>
    eventually(async () => {
      assert.deepEqual((await dialog.locator('.gw-title').allInnerTexts()).sort(), titles.sort())
      return true
    })

  await t.test('with nothing to show it says where it looked, and what it could not read', async () => {
    await see(dialog, new RegExp(`looked in:[\\s\\S]*${world.home}/.codex/sessions`))
    world.write('.local/share/opencode/opencode.db', 'not a database'.repeat(99))
    await reopen()
    await see(dialog.getByRole('alert'), /cannot read the database .*opencode\.db/)
  })

  const here = new CodexSession(world, shop)
    .user('<environment_context>')
    .turn('Fix <i>the cart</i>', 'Mended the rounding.')
    .save()
  new PiSession(world, shop).turn('Count the stock', 'Twelve.').save()
  new GeminiSession(world, world.folder('blog')).turn('Write a post', 'Written.').save()
  const homeless = new PiSession(world, `${world.home}/gone`).turn('Where was I?', 'Nowhere.').save()

  await t.test('this Workspace starts selected, and everywhere does not', async () => {
    await reopen(null)
    await appears(button(dialog, 'Import 2'))
    await button(dialog, 'Select none').click()
    assert.ok(await button(dialog, 'Import 0').isDisabled())
    await dialog.getByText('Everywhere').click()
    await see(rowOf(dialog, 'Write a post'), 'New Workspace blog')
    assert.ok(await button(dialog, 'Import 0').isDisabled())
    await button(dialog, 'Select all').click()
    await button(dialog, 'pi 2').click()
    await shows('Count the stock', 'Where was I?')
    await appears(button(dialog, 'Import 3'))
    await button(dialog, 'Show 2 selected out of view').click()
    await shows('Count the stock', 'Fix <i>the cart</i>', 'Write a post')
    await filter('Status', 'Any status')
    await button(dialog, 'Select none').click()
  })

  await t.test('a row has its facts, its id to copy, and a preview', async () => {
    const row = rowOf(dialog, 'Fix <i>the cart</i>')
    await see(row, '59 min ago · 2 messages · gpt-scripted · Workspace shop')
    await button(row, 'Copy id').click()
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), here.id)
    await button(row, 'Preview').click()
    await see(dialog, 'Mended the rounding.')
    await see(dialog, 'Left out: injected context 1')
    await page.keyboard.press('Escape')
    await appears(row)
    assert.equal((await world.row(here.key)).messageCount, 2)
  })

  await t.test('the search box finds what was said, and marks it', async () => {
    await dialog.getByRole('searchbox').fill('twelve')
    await dialog.getByRole('searchbox').fill('ROUNDING')
    await appears(rowOf(dialog, 'Fix <i>').locator('mark', { hasText: 'rounding' }))
    assert.equal(await dialog.getByRole('checkbox').count(), 1)
    await dialog.getByRole('searchbox').fill('')
  })

  await t.test('one choice of folder serves every conversation from a folder that is gone', async () => {
    const sibling = new PiSession(world, `${world.home}/gone`).turn('And then?', 'Nothing.').save()
    new PiSession(world, `${world.home}/also-gone`).turn('Another project', 'Yes.').save()
    await reopen()
    const [row, choice] = [rowOf(dialog, 'Where was I?'), page.getByRole('dialog', { name: 'Folder to continue in' })]
    assert.ok(await row.getByRole('checkbox').isDisabled())
    await button(row, 'Choose folder…').click()
    await see(choice, 'all 2 conversations')
    await choice.getByRole('combobox').fill(`${world.home}/mistyped`)
    await page.keyboard.press('Enter')
    await button(dialog, 'Import 2').click()
    await result('2 failed')
    await see(row.getByRole('alert'), /mistyped does not exist/)
    assert.doesNotMatch(await row.getByRole('alert').innerText(), /`/)

    await button(row, 'Change folder…').click()
    await button(choice, 'Browse…').click()
    const picker = page.getByRole('dialog', { name: 'Select Workspace Directory' })
    await picker.getByText('shop', { exact: true }).click()
    await button(picker, 'Open').click()
    await see(rowOf(dialog, 'And then?'), `Goes to ${shop}`)
    await button(dialog, 'Import 2').click()
    await result('2 imported')
    await see(row, 'Workspace shop')
    for (const { key } of [homeless, sibling]) assert.ok(world.members(shop).includes((await world.row(key)).sessionId))
    await see(rowOf(dialog, 'Another project'), 'Needs a folder')
  })

  await t.test('it filters by status and by age', async () => {
    new PiSession(world, shop, Date.now() - 40 * 86_400_000).turn('Long ago', 'Yes.').save()
    await reopen()
    await filter('Status', 'Already in DSH')
    await shows('Where was I?', 'And then?')
    await filter('Last activity', 'Over 30 days ago')
    await see(dialog, 'No conversation fits these filters.')
    await filter('Status', 'Not yet in DSH')
    await shows('Long ago')
    await filter('Last activity', 'Last 7 days')
    await shows('Another project', 'Count the stock', 'Fix <i>the cart</i>', 'Write a post')
  })

  await t.test('ticks outlast searches, a click outside and closing, and a failure is counted and shown', async () => {
    const [, , vanishing] = ['Apples', 'Plums', 'Quinces'].map((it) =>
      new PiSession(world, shop).turn(it, 'Ripe.').save(),
    )
    await reopen()
    for (const title of ['Apples', 'Plums', 'Quinces']) {
      await search(title)
      await tick(title)
    }
    await page.mouse.click(5, 5)
    await search('')
    await reopen()
    await search('Plums')
    await shows('Plums')
    rmSync(vanishing.path)
    const release = await holdStream(page, '/session-import/import', '"type":"complete"')
    await button(dialog, 'Import 3').press('Enter')
    await see(dialog, 'Adding to Workspaces…')
    await release()
    await result('2 imported, 1 failed')
    await hasFocus(button(dialog, 'Import 1'))
    await see(rowOf(dialog, 'Plums'), 'Continues with DSH')
    await button(dialog, 'Show failed').click()
    await shows('Quinces')
    await see(rowOf(dialog, 'Quinces').getByRole('alert'), /There is no conversation/)
    await button(dialog, 'Select none').click()
  })

  await t.test('another agent gets a second session only where the person asks for one', async () => {
    await world.import(new ClaudeSession(world, shop).turn('Held for Claude', 'Yes.').save().key)
    const growing = new PiSession(world, shop).turn('Held for DSH', 'Yes.').save()
    const before = world.logs().size
    async function importAllFor(agent) {
      await reopen()
      await search('Held for')
      await dialog.getByRole('tab', { name: agent, exact: true }).click()
      await button(dialog, 'Select all').click()
      await button(dialog, 'Import 1').click()
    }
    await importAllFor('DSH')
    await result('1 imported')
    await see(rowOf(dialog, 'Held for Claude'), 'Continues with Claude Code')
    growing.turn('More', 'Yes.').save()
    await importAllFor('Claude Code')
    await result('1 updated')
    assert.equal(world.logs().size, before + 1)
    await button(rowOf(dialog, 'Held for DSH'), 'Second session for Claude Code').click()
    await result('1 imported')
    assert.equal(world.logs().size, before + 2)
    await search('')
  })

  await t.test('a search says where its matches are, and a preview opens at one and imports it alone', async () => {
    const long = new PiSession(world, world.folder('blog'))
    for (let n = 1; n <= 80; n++)
      long.turn(`Chapter ${n}`, n === 40 ? `${'Filler. '.repeat(900)}The ripe\n  medlar.` : 'Done.')
    long.save()
    Object.assign(new ClaudeSession(world, shop), { entrypoint: 'sdk-cli' })
      .turn('Nightly job', 'One ripe medlar.')
      .save()
    await reopen('This Workspace')
    await search('ripe medlar')
    await see(dialog, 'The matches are outside this view.')
    await button(dialog, 'Show 1 found among the hidden').click()
    await see(rowOf(dialog, 'Nightly job'), 'Automated run')
    await tick('Nightly job')
    await button(dialog, 'Show 1 found in other folders').click()
    await button(rowOf(dialog, 'Chapter 1'), 'Preview').click()
    const mark = dialog.getByRole('region', { name: 'Preview' }).locator('mark', { hasText: 'ripe medlar' })
    const isUncovered = (it) => {
      const { x, y, height } = it.getClientRects()[0]
      return document.elementFromPoint(x + 2, y + height / 2) === it
    }
    await eventually(() => mark.evaluate(isUncovered))
    await button(dialog, 'Import this one').click()
    await result('1 imported')
    assert.equal((await world.row(long.key)).status, 'imported')
    await appears(button(dialog, 'Import 1'))
    await button(dialog, 'Select none').click()
  })

  await t.test('the error of a search goes with that search', async () => {
    await page.route('**/session-import/search', (route) => route.abort(), { times: 1 })
    await search('rounding')
    await see(dialog, 'DSH does not answer.')
    await button(dialog, 'Try again').click()
    await shows('Fix <i>the cart</i>')
    assert.equal(await dialog.getByText('DSH does not answer.').count(), 0)
  })

  await t.test('Escape clears the search first, the list is one stop, and the focus outlasts an import', async () => {
    await dialog.getByRole('searchbox').press('Escape')
    assert.equal(await dialog.getByRole('searchbox').inputValue(), '')
    await search('Write a post')
    await shows('Write a post')
    await search('')
    const row = rowOf(dialog, 'Fix <i>')
    await row.getByRole('checkbox').press('ArrowRight')
    await hasFocus(button(row, 'Copy id'))
    await page.keyboard.press('Shift+Tab')
    await hasFocus(button(dialog, 'Select none'))
    await page.keyboard.press('Tab')
    await hasFocus(button(row, 'Copy id'))
    await page.keyboard.press('Tab')
    assert.equal(await dialog.getByRole('list').locator(':focus').count(), 0)

    await dialog.getByText('DSH', { exact: true }).click()
    await search('Held for Claude')
    await button(rowOf(dialog, 'Held for Claude'), 'Second session for DSH').press('Enter')
    await result('1 imported')
    await appears(dialog.locator(':focus'))
    await search('')
  })

  await t.test('one Undo takes a whole batch back, and Restore brings the same session again', async () => {
    const keys = ['barn', 'shed'].map(
      (name) => new PiSession(world, world.folder(name)).turn(`Sweep the ${name}`, 'Swept.').save().key,
    )
    const states = () => Promise.all(keys.map(async (key) => (await world.row(key)).isArchived ?? false))
    await reopen('Everywhere')
    await search('Sweep the')
    await shows('Sweep the barn', 'Sweep the shed')
    for (const name of ['barn', 'shed']) await tick(`Sweep the ${name}`)
    await button(dialog, /^Import \d/).click()
    await appears(dialog.locator('.gw-result'))
    const { sessionId } = await world.row(keys[0])
    await button(dialog, 'Undo').dblclick()
    await appears(dialog.getByText(/^Undone: \d archived$/))
    assert.deepEqual([await states(), world.members(`${world.home}/barn`)], [[true, true], undefined])

    const row = rowOf(dialog, 'Sweep the barn')
    await see(row, /^Archived$/)
    await button(row, 'Restore').click()
    await result('1 imported')
    assert.deepEqual([await states(), world.members(`${world.home}/barn`)], [[false, true], [sessionId]])
    await search('')
  })

  await t.test('at 375 px the title, the folder and the search box have room, and nothing overflows', async () => {
    await reopen()
    const wide = page.viewportSize()
    await page.setViewportSize({ width: 375, height: 667 })
    await search('Apples')
    await shows('Apples')
    const row = rowOf(dialog, 'Apples')
    for (const [part, least] of [
      [row.getByText('Apples', { exact: true }).first(), 40],
      [row.getByText(shop), 120],
      [dialog.getByRole('searchbox'), 120],
      [button(row, 'Open'), 30],
      [button(dialog, 'Import 0'), 60],
    ]) {
      const { x, y, width, height } = await part.boundingBox()
      assert.ok(width >= least && height < 45 && x >= 0 && x + width <= 375 && y + height <= 667, String(part))
    }
    assert.ok(await dialog.evaluate((it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight))
    await page.setViewportSize(wide)
    await search('')
  })

  await t.test(
    'the first of 5,000 rows show before the last, from one scan, and all are within reach of the keyboard',
    async () => {
      for (let n = 1; n <= 5000; n++)
        new PiSession(world, shop, Date.now() - 50 * 86_400_000 - n * 1000).turn(`Row ${n}`, 'Done').save()
      const scans = []
      page.on('request', (request) => request.url().endsWith('/session-import/scan') && scans.push(request))
      const release = await holdStream(page, '/session-import/scan', '"Row 5000"')
      await reopen()
      await appears(rowOf(dialog, 'Fix <i>'))
      assert.ok(await button(dialog, 'Select all').isDisabled())
      await release()
      await eventually(() => button(dialog, 'Select all').isEnabled())
      assert.equal(scans.length, 1)
      await dialog.getByRole('checkbox', { disabled: false }).first().focus()
      assert.ok((await dialog.getByRole('listitem').count()) < 40)
      const focused = (name) => hasFocus(dialog.getByRole('checkbox', { name, exact: true }))
      await page.keyboard.press('End')
      await focused('Row 5000')
      await page.keyboard.press('ArrowUp')
      await focused('Row 4999')
      await page.keyboard.press('Space')
      await appears(button(dialog, 'Import 1'))
    },
  )

  await t.test('only Cancel stops a batch, which keeps what is done and leaves the rest selected', async () => {
    const before = new Set(world.logs().keys())
    await button(dialog, 'Select all').click()
    const start = dialog.getByRole('button', { name: /^Import 5\d{3}$/ })
    const selected = Number((await start.innerText()).replace(/\D/g, ''))
    await start.dblclick()
    await see(rowOf(dialog, 'Row 5000'), /^Imported$/)
    await page.mouse.click(5, 5)
    await appears(button(dialog, 'Cancel'))
    await page.keyboard.press('Escape')
    await dialog.waitFor({ state: 'detached' })
    const whenClosed = world.logs().size
    await eventually(() => world.logs().size > whenClosed + 2)
    dialog = await openDialog(page, null)
    await button(dialog, 'Cancel').click()
    await see(dialog, /^Cancelled: /)
    const made = [...world.logs().keys()].filter((id) => !before.has(id))
    assert.ok(made.every((id) => world.members(shop).includes(id)))
    await result(`Cancelled: ${made.length} imported, ${selected - made.length} not done`)
    await appears(button(dialog, `Import ${selected - made.length}`))
    await appears(dialog.locator(':focus'))
  })

  await t.test('it speaks Chinese, and opens from the rail', async () => {
    page = await openPage({ locale: 'zh-CN' })
    await page.getByRole('button', { name: /收起侧边栏/ }).click()
    await eventually(async () => {
      const { x, width } = await button(page, '同步会话').boundingBox()
      return x >= 0 && x + width <= 56
    })
    await button(page, '导入会话').click()
    dialog = page.getByRole('dialog', { name: '导入会话' })
    await see(dialog, '继续使用')
    await see(dialog.getByRole('alert'), '无法读取原始记录')
    await page.route('**/session-import/search', (route) => route.abort(), { times: 1 })
    await search('梨')
    await see(dialog.getByRole('alert'), '无法连接 DSH')
    await search('')
    await dialog.getByText('无法连接 DSH').waitFor({ state: 'detached' })
  })

  await t.test('`importEnabled: false` removes it and its routes, and leaves Sync', async () => {
    await world.reconfigure({ importEnabled: false })
    assert.ok(!(await world.dsh.fetch('/session-import/scan', {})).ok)
    page = await openPage()
    const ready = page.waitForResponse(/session-adopt\/status/)
    await button(page, 'Sync sessions').hover()
    await ready
    assert.equal(await button(page, 'Import sessions').count(), 0)
  })
})
