import assert from 'node:assert/strict'
import { test } from 'node:test'
import { CodexSession, GeminiSession } from '../support/agents.mjs'
import { appears, button, openDialog, rowOf, see } from '../support/browser.mjs'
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
    await page.keyboard.press('Escape')
    dialog = await openDialog(page, scope)
  }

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
    await appears(button(dialog, 'Import 1'))
    await button(dialog, 'All agents').click()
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

  await t.test('a conversation whose folder is gone goes where the person says', async () => {
    const row = rowOf(dialog, 'Where was I?')
    assert.ok(await row.getByRole('checkbox').isDisabled())
    await row.getByRole('combobox').fill(`${world.home}/mistyped`)
    await button(dialog, 'Import 1').click()
    await see(row.getByRole('alert'), /mistyped does not exist/)
    await row.getByRole('combobox').fill(shop)
    await button(dialog, 'Import 1').click()
    await see(row, /^Imported$/)
    await see(row, 'Workspace shop')
    assert.ok(world.members(shop).includes((await world.row(homeless.key)).sessionId))
  })

  await t.test('every one of 5,000 rows is within reach of the keyboard', async () => {
    for (let n = 1; n <= 5000; n++)
      new PiSession(world, shop, Date.now() - 7_200_000 - n * 1000).turn(`Row ${n}`, 'Done').save()
    await reopen()
    await dialog.getByRole('checkbox').first().focus()
    assert.ok((await dialog.getByRole('listitem').count()) < 40)
    const focused = (name) =>
      eventually(() =>
        dialog.getByRole('checkbox', { name, exact: true }).evaluate((it) => it === document.activeElement),
      )
    await page.keyboard.press('End')
    await focused('Row 5000')
    await page.keyboard.press('ArrowUp')
    await focused('Row 4999')
    await page.keyboard.press('Space')
    await appears(button(dialog, 'Import 1'))
  })

  await t.test('cancelling stops between sessions, and keeps those that are done', async () => {
    await button(dialog, 'Select all').click()
    await button(dialog, 'Import 5003').click()
    await see(rowOf(dialog, 'Row 5000'), /^Imported$/)
    await button(dialog, 'Cancel').click()
    await eventually(async () => !(await world.dsh.json('/session-import/status')).inFlight)
    const logs = [...world.logs().keys()]
    assert.ok(logs.length < 500 && logs.every((id) => world.members(shop).includes(id)))
  })

  await t.test('it speaks Chinese, and opens from the rail', async () => {
    page = await openPage({ locale: 'zh-CN' })
    await page.getByRole('button', { name: /收起侧边栏/ }).click()
    await eventually(async () => {
      const { x, width } = await button(page, '同步会话').boundingBox()
      return x >= 0 && x + width <= 56
    })
    await button(page, '导入会话').click()
    await see(page.getByRole('dialog', { name: '导入会话' }), '继续使用')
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
