import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { test } from 'node:test'
import { appears, button, chooseClaudeMode, openSession, see, send } from '../support/browser.mjs'
import { blocksIn, count } from '../support/model.mjs'
import { gate, pagesFor, worldFor } from '../support/suite.mjs'
import { eventually, ROOT } from '../support/world.mjs'

const calls = (...list) => [...list.map((call) => ({ tools: [call] })), { text: 'Done.' }]

test('a day with Claude Code, in the page', async (t) => {
  const env = { DB_PASSWORD: 'postgres', ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'made-up-plan-login' }
  const world = await worldFor(t, { fallback: 'Fine.' })
  Object.assign(world.env, env)
  const { model, shop } = world
  world.write(
    'shop/.claude/commands/ship.md',
    '---\ndescription: Ship a release\nargument-hint: <version>\n---\nTag $ARGUMENTS now',
  )
  world.write('shop/.claude/commands/ops/Drain.md', 'Drain $ARGUMENTS slowly')
  const vault = { command: process.execPath, args: [`${ROOT}tests/support/mcp-server.mjs`] }
  world.write('.claude.json', JSON.stringify({ mcpServers: { vault, broken: { command: '/bin/false' } } }))
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'echo "lint is missing" >&2; exit 1' }] }] }
  world.claudeSettings({ hooks, permissions: { allow: ['mcp__vault', 'Bash(sh ticker.sh)'] } })
  await (await world.startDsh()).workspace(shop)
  const openPage = await pagesFor(t, world)
  let page = await openPage()
  await chooseClaudeMode(page)
  const [{ sessionId }] = await world.dsh.sessions()
  await world.dsh.rpc('session/rename', { request: { sessionId, title: 'A day' } })
  const press = (name) => button(page, name).click()
  const last = () => model.turns('claude').at(-1)
  const lastResult = () => JSON.stringify(blocksIn(last(), 'tool_result').at(-1).content)
  const composer = () => page.getByRole('textbox', { name: /\/ commands/ })
  const approval = () => page.getByRole('group', { name: 'Approval details' })
  const noticed = (kind) => world.notices(sessionId).filter((notice) => notice.kind === kind)
  async function say(prompt, act) {
    const turn = world.events(sessionId, 'turn/start').length + 1
    await send(page, prompt)
    await act?.()
    assert.deepEqual(await world.turnEnd(sessionId, turn), { kind: 'completed' })
  }

  await t.test("the menu has Claude's and the project's commands before the first prompt", async () => {
    await eventually(async () => (await world.dsh.commands(sessionId)).includes('ship'))
    const listed = await world.dsh.commands(sessionId)
    for (const name of ['compact', 'context', 'claude-model', 'ops-drain', 'rewind', 'plan'])
      assert.ok(listed.includes(name), name)
    // The page hears of them a moment later, and looks through its list only at a keystroke.
    await eventually(async () => {
      await composer().clear()
      await composer().pressSequentially('/shi', { delay: 100 })
      return page.getByText('Ship a release').first().isVisible()
    })
    await say('/ship 1.2')
    await say('/ops-drain the pool')
    assert.deepEqual([count(last(), 'Tag 1.2 now'), count(last(), 'Drain the pool slowly')], [1, 1])
  })

  await t.test('a server and a hook that failed are each shown once', async () => {
    await see(page, 'could not start the MCP server broken')
    await see(page, 'lint is missing')
    await world.dsh.command(sessionId, '/terminal')
    await say('In a new process')
    assert.deepEqual([noticed('serverFailed').length, noticed('hookFailed').length], [1, 1])
  })

  await t.test('an approval shows its rule, takes a reason, and is remembered', async () => {
    const npm = (word) => ['Bash', { command: `npm ${word}`, description: `Run ${word}` }]
    model.script('Check it', ...calls(npm('publish'), npm('test'), npm('test --quiet'), npm('prune'), npm('prune')))
    await say('Check it', async () => {
      await appears(approval().getByText('Run publish'))
      await page.getByPlaceholder(/Reason to reject/).fill('Not on a Friday')
      assert.ok(await button(page, 'Allow once').isDisabled())
      await page.keyboard.press('Enter')
      await appears(approval().getByText('npm test'))
      await page.reload()
      await press('Allow for this session')
      await appears(approval().getByText('npm prune'))
      await see(page, `saved in ${shop}/.claude/settings.local.json`)
      await button(page, 'Always allow').dblclick()
    })
    assert.match(blocksIn(last(), 'tool_result').at(-5).content, /They said: Not on a Friday/)
    assert.deepEqual(JSON.parse(world.read('shop/.claude/settings.local.json')).permissions.allow, [
      'Bash(npm prune *)',
    ])
    assert.equal(world.events(sessionId, 'approval/asked').length, 3)
  })

  await t.test('a second click does not allow the next approval unread', async () => {
    const read = (folder) => ['Read', { file_path: world.write(`${folder}/note.txt`, `In the ${folder}`) }]
    model.script('Look around', { tools: [read('attic'), read('cellar')] }, { text: 'Seen.' })
    await say('Look around', async () => {
      // Clicks as soon as another approval is drawn.
      await appears(approval())
      await approval().evaluate((first) => {
        new MutationObserver((_, observer) => {
          const next = document.querySelector('.gw-approval-body')
          if (!next || next === first) return
          observer.disconnect()
          ;[...next.parentElement.querySelectorAll('button')].at(-1).click()
          document.body.dataset.hasClicked = 'yes'
        }).observe(document.body, { childList: true, subtree: true })
      })
      await press('Allow once')
      await appears(page.locator('[data-has-clicked]'))
      await press('Reject')
    })
    assert.equal(count(last(), 'In the attic') + count(last(), 'In the cellar'), 1)
  })

  await t.test('an approval shows the diff of a file that would be overwritten, without its secret', async () => {
    const file_path = world.write('shop/db.conf', 'password = postgres\nport = 1\n')
    const write = (content) => ['Write', { file_path, content }]
    const placeholder = 'password = [REDACTED_ENV:DB_PASSWORD]'
    model.script(
      'Move the port',
      ...calls(['Read', { file_path }], write(`${placeholder}\nport = 2\n`), write('port = <b>2</b>\n')),
    )
    await world.dsh.command(sessionId, '/permission read-only')
    await say('Move the port', async () => {
      await appears(approval().getByText('port = <b>2</b>'))
      assert.ok((await approval().innerText()).includes(placeholder))
      assert.equal(await button(page, 'Allow for this session').count(), 0)
      await press('Reject')
    })
    await world.dsh.command(sessionId, '/permission workspace-write')
    assert.match(blocksIn(last(), 'tool_result').at(-2).content, /holds the placeholder for DB_PASSWORD/)
    assert.deepEqual(
      [world.read(file_path), count(last(), 'stands for the value of')],
      ['password = postgres\nport = 1\n', 2],
    )
    await see(page, 'The value of DB_PASSWORD was hidden')
  })

  await t.test("an MCP server's form is asked in the question panel", async () => {
    model.script('Order mugs', ...calls(['mcp__vault__order', {}]))
    await say('Order mugs', async () => {
      await see(page, 'How many mugs?')
      await page.getByPlaceholder('Type your answer').fill('12')
      await press('Next')
      await page.getByRole('radio', { name: /Yes/ }).click()
      await press('Submit')
    })
    assert.match(lastResult(), /accept.*quantity\W+12.*wrap\W+true/)
  })

  await t.test('background work is listed with its output, and each can be stopped', async () => {
    world.write('shop/ticker.sh', 'echo "tick for $DB_PASSWORD"; sleep 600')
    model.script(
      'Count the shelves',
      { tools: [['Glob', { pattern: '*.conf' }]] },
      { text: 'Counting', holdUntil: gate() },
    )
    const ticker = ['Bash', { command: 'sh ticker.sh', description: 'Ticker', run_in_background: true }]
    model.script(
      'Start both',
      ...calls(ticker, ['Agent', { description: 'Stocktaking', prompt: 'Count the shelves', run_in_background: true }]),
    )
    await say('Start both')
    await page.getByRole('button', { name: /background job/i }).click()
    await page.getByRole('button', { name: /output.*Ticker/i }).click()
    await see(page, 'tick for [REDACTED_ENV:DB_PASSWORD]')
    for (const [stopped, label] of ['Ticker', 'Stocktaking'].entries()) {
      await page.getByRole('button', { name: new RegExp(`Stop.*${label}`) }).click()
      await page.getByRole('button', { name: /again|Confirm/i }).click()
      const { data } = await eventually(() => world.events(sessionId, 'job/settled')[stopped])
      assert.deepEqual([data.label, data.status], [label, 'killed'])
    }
    await page.keyboard.press('Escape')
    await eventually(async () => (await world.dsh.command(sessionId, '/terminal')).result.kind === 'success')
  })

  await t.test('a retry shows its count and reason, and a close limit its reset', async () => {
    const window = (name, used) => [
      [`anthropic-ratelimit-unified-${name}-utilization`, used],
      [`anthropic-ratelimit-unified-${name}-reset`, `${Math.floor(Date.now() / 1000) + 3600}`],
    ]
    const headers = {
      ...Object.fromEntries([...window('5h', '0.91'), ...window('7d', '0.2')]),
      'anthropic-ratelimit-unified-status': 'allowed',
    }
    const [replies, held] = [[{ status: 529, error: { type: 'overloaded_error', message: 'Busy' } }], gate()]
    model.script('Nearly there', () => replies.pop() ?? { text: 'Just made it.', headers, holdUntil: held })
    await say('Nearly there', async () => {
      await page.getByText(/1\/10/).first().click()
      await see(page, 'HTTP 529')
      held.open()
    })
    await see(page, /Claude Code is close to a limit: 5-hour limit 91% used · resets /)
    await page.getByRole('button', { name: /5-hour limit 91% used · \$/ }).click()
    const text = await page.getByRole('dialog', { name: 'Limits and usage' }).innerText()
    assert.match(text, /7-day limit\s+20% used · resets .*Output tokens\s+[\d,]+.*Cost\s+\$0\.\d+/s)
    await page.keyboard.press('Escape')
  })

  await t.test('a rewind after a restart restores files and conversation, and names what stays', async () => {
    const file_path = world.write('shop/price.txt', 'ten')
    const write = (file_path, content) => ['Write', { file_path, content }]
    model.script('Raise the price', ...calls(['Read', { file_path }], write(file_path, 'eleven')))
    model.script(
      'Ruin the shop',
      ...calls(write(file_path, 'free'), write(`${shop}/junk.txt`, 'x'), ['Bash', { command: 'touch stays' }]),
    )
    await say('Raise the price')
    await say('Ruin the shop')
    await world.restartDsh()
    page = await openPage()
    await openSession(page, /A day/)
    await appears(page.getByRole('button', { name: /^\$0\.\d+$/ }))
    await send(page, '/rewind')
    const dialog = page.getByRole('dialog', { name: 'Rewind' })
    const listed = (name) => dialog.getByRole('region', { name }).getByRole('listitem').allInnerTexts()
    await appears(dialog.getByText('junk.txt'))
    assert.deepEqual(
      [await listed(/Files to restore/), await listed(/Not undone/)],
      [['junk.txt', 'price.txt'], ['touch stays']],
    )
    assert.equal(world.read(file_path), 'free')
    await button(dialog, 'Restore both').dblclick()
    await eventually(async () => (await composer().innerText()) === 'Ruin the shop')
    assert.deepEqual(
      [world.read(file_path), ...['junk.txt', 'stays'].map((name) => existsSync(`${shop}/${name}`))],
      ['eleven', false, true],
    )

    const [branch, ...more] = (await world.dsh.sessions()).filter((it) => it.sessionId !== sessionId && !it.blank)
    const rewinds = page.getByRole('button', { name: 'Rewind to before this turn' })
    await appears(rewinds.last())
    const earlierTurns = await rewinds.count()
    model.script('Paint the shop', { text: 'Painted.' })
    await send(page, 'Paint the shop')
    await see(page, 'Painted.')
    assert.deepEqual(
      [more, ...['Raise the price', 'Ruin the shop', '<past-transcript>'].map((it) => count(last(), it))],
      [[], 1, 0, 0],
    )

    // The last turn gets its button only once it has ended.
    await eventually(async () => (await rewinds.count()) > earlierTurns)
    await rewinds.nth(-2).click()
    await appears(dialog.getByText('price.txt'))
    assert.ok(await dialog.getByRole('radio', { name: /Raise the price/ }).isChecked())
    await button(dialog, 'Restore files').click()
    await see(page, 'Files restored to an earlier prompt: 1')
    assert.equal(world.read(file_path), 'ten')
    await world.reopen(sessionId, branch.sessionId)
  })

  await t.test('errors and replies are translated by their codes', async () => {
    model.script('Locked out', {
      status: 402,
      error: { type: 'billing_error', message: 'Your credit balance is too low' },
    })
    assert.equal((await world.ask(sessionId, 'Locked out')).error.code, 'CLAUDE_BILLING')
    for (const line of ['/handover nobody', '/handover dsh']) await world.dsh.command(sessionId, line)
    page = await openPage({ locale: 'zh-CN' })
    await openSession(page, /A day(?! ↶)/)
    for (const text of ['请检查账户余额', '请写明要继续的智能体', '将由所选智能体回答']) await see(page, text)
    const listed = await world.dsh.commands(sessionId)
    assert.deepEqual(
      ['ship', 'rewind', 'handover'].map((name) => listed.includes(name)),
      [false, false, true],
    )
  })
})

test("a rewind reaches a terminal's first prompt, and waits for a running turn or subagent", async (t) => {
  const world = await worldFor(t, { fallback: 'Fine.' })
  const { model, shop } = world
  model.script('Write the sign', ...calls(['Write', { file_path: `${shop}/sign.txt`, content: 'Open' }]))
  // A terminal takes checkpoints by default, and `--print` only with this.
  world.env.CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING = 'true'
  const key = `claude:${await world.claude(shop, 'Write the sign')}`
  const dsh = await world.startDsh()
  const [{ sessionId }] = (await world.import(key)).imported
  const [{ id: promptId }] = (await dsh.json('/session-agent/prompts', { sessionId })).prompts
  const rewind = (what) => dsh.json('/session-agent/rewind', { sessionId, promptId, ...what })

  model.script('Take ages', { text: 'Well…', holdUntil: gate() })
  await dsh.prompt(sessionId, 'Take ages')
  await eventually(() => count(model.turns('claude').at(-1), 'Take ages'))
  assert.equal((await rewind({ files: true })).code, 'TURN_RUNNING')
  await world.stop(sessionId)
  assert.equal((await rewind({ files: true, previewed: ['other.txt'] })).code, 'PREVIEW_OUTDATED')

  const hold = gate()
  model.script('Polish it', { text: 'Polished.', holdUntil: hold })
  model.script('Delegate', ...calls(['Agent', { description: 'Polish', prompt: 'Polish it', run_in_background: true }]))
  await world.ask(sessionId, 'Delegate')
  assert.deepEqual(
    [(await rewind({})).code, (await rewind({ files: true })).code, world.read('shop/sign.txt')],
    ['SUBAGENT_RUNNING', 'SUBAGENT_RUNNING', 'Open'],
  )
  const turns = world.events(sessionId, 'turn/start').length
  hold.open()
  await world.turnEnd(sessionId, turns + 1)
  const { files, branchId, text } = await rewind({ files: true, conversation: true, previewed: ['sign.txt'] })
  assert.deepEqual([files, text, existsSync(`${shop}/sign.txt`)], [['sign.txt'], 'Write the sign', false])
  assert.deepEqual(await world.ask(branchId, 'From the top'), { kind: 'completed' })
  assert.deepEqual(
    [count(model.turns('claude').at(-1), 'Write the sign'), world.members(shop).includes(branchId)],
    [0, true],
  )
  assert.equal((await rewind({ promptId: 'none' })).code, 'NOT_FOUND')
})
