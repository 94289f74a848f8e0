import assert from 'node:assert/strict'
import { existsSync, rmSync, symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { appears, chooseClaudeMode, openSession, see, send, showWork } from '../support/browser.mjs'
import { blocksIn } from '../support/model.mjs'
import { PIXEL } from '../support/pi.mjs'
import { gate, pagesFor, worldFor } from '../support/suite.mjs'
import { eventually, ROOT } from '../support/world.mjs'

test('what Claude asks and shows, in the page', async (t) => {
  const env = { SHOP_TOKEN: 'made-up-shop-token', CLAUDE_CODE_ENABLE_TODO_TOOLS: '1' }
  const world = await worldFor(t, { env, title: 'Shop questions' })
  const { model, shop } = world
  world.configure(undefined, [{ insert: [{ id: 'ledger', name: `${ROOT}tests/support/ledger-plugin.mjs` }] }])
  world.claudeSettings({ permissions: { allow: ['Bash', 'Write'] } })
  await (await world.startDsh()).workspace(shop)
  const openPage = await pagesFor(t, world)
  let page = await openPage()
  await chooseClaudeMode(page)
  const [{ sessionId }] = await world.dsh.sessions()
  const press = (name) => page.getByRole('button', { name, exact: true }).click()
  const lastResult = () => JSON.stringify(blocksIn(model.turns('claude').at(-1), 'tool_result').at(-1).content)
  const say = async (prompt, act) => {
    const turn = world.events(sessionId, 'turn/start').length + 1
    await send(page, prompt)
    await act?.()
    assert.deepEqual(await world.turnEnd(sessionId, turn), { kind: 'completed' })
  }

  await t.test('every question is asked, with several choices and free text', async () => {
    const options = (...labels) => labels.map((label) => ({ label, description: `Use ${label}` }))
    const questions = [
      { question: 'Which currencies?', header: 'Money', multiSelect: true, options: options('Euro', 'Yen', 'Peso') },
      { question: 'Which colour?', header: 'Look', multiSelect: false, options: options('Red', 'Blue') },
    ]
    model.script('Ask me about the shop', { tools: [['AskUserQuestion', { questions }]] }, { text: 'Noted.' })
    await say('Ask me about the shop', async () => {
      await page.getByRole('checkbox', { name: /Euro/ }).click()
      await page.getByRole('checkbox', { name: /Yen/ }).click()
      await press('Next')
      await page.getByPlaceholder('Type your answer').fill('Teal, please')
      await press('Submit')
    })
    assert.match(lastResult(), /Which currencies\?.*Euro, Yen.*Which colour\?.*Teal, please/)
    const { name, text } = world.calls(sessionId).at(-1)
    assert.equal(name, 'ask_user_question')
    assert.deepEqual(JSON.parse(text).answers, [
      { id: '0', selected: ['Euro', 'Yen'] },
      { id: '1', selected: [], custom: 'Teal, please' },
    ])
  })

  await t.test("the title comes from a request with no tools, on the conversation's key", async () => {
    await appears(page.getByRole('treeitem', { name: /Shop questions/ }))
    const asked = model.requests.filter((request) => !request.tools?.length)
    assert.deepEqual(
      asked.map((request) => [request.client, request.headers['x-api-key']]),
      [['claude', world.env.ANTHROPIC_API_KEY]],
    )
    assert.equal((await world.json('list', '--hidden', '--source', 'claude')).sessions.length, 1)
  })

  await t.test('a plan is reviewed, and only Approve leaves plan mode', async () => {
    const isPlanning = () => world.events(sessionId, 'plan/mode').at(-1)?.data.active
    const planFile = (request) => /[^\s"`]+\/plans\/[\w-]+\.md/.exec(JSON.stringify(request))[0]
    const exit = { tools: [['ExitPlanMode', {}]] }
    model.script(
      'Plan the sale',
      (request) => ({
        tools: [['Write', { file_path: planFile(request), content: '# Summer sale\n\nHalve prices.' }]],
      }),
      exit,
      { text: 'This is never asked for.' },
    )
    await world.dsh.command(sessionId, '/plan')
    await say('Plan the sale', async () => {
      await see(page, 'Halve prices.')
      await press('Request changes')
    })
    assert.equal(isPlanning(), true)
    assert.ok(!world.said(sessionId).includes('assistant: This is never asked for.'))

    const edit = { tools: [['Write', { file_path: `${shop}/sale.txt`, content: 'half' }]] }
    model.script('Fine as it is', exit, edit, { text: 'The sale is on.' })
    await say('Fine as it is', () => press('Approve'))
    assert.deepEqual([isPlanning(), world.read('shop/sale.txt')], [false, 'half'])

    model.script('Think first', { tools: [['EnterPlanMode', {}]] }, { text: 'Planning.' })
    await say('Think first')
    assert.equal(isPlanning(), true)
    await world.dsh.command(sessionId, '/plan off')
  })

  await t.test("in read-only a change asks once, though Claude's settings allow it", async () => {
    await world.dsh.command(sessionId, '/permission read-only')
    model.script(
      'Change things',
      { tools: [['Read', { file_path: `${shop}/sale.txt` }]] },
      { tools: [['Bash', { command: 'touch by-shell' }]] },
      { tools: [['Write', { file_path: `${shop}/by-write`, content: '' }]] },
      { text: 'Changed.' },
    )
    await say('Change things', async () => {
      const approval = page.getByRole('group', { name: 'Approval details' })
      await appears(approval.getByText('touch by-shell'))
      await press('Reject')
      await appears(approval.getByText(/by-write/))
      await press('Allow once')
    })
    assert.deepEqual([existsSync(`${shop}/by-shell`), existsSync(`${shop}/by-write`)], [false, true])
    await world.dsh.command(sessionId, '/permission workspace-write')
  })

  await t.test('a search outside the workspace asks', async () => {
    world.write('private/diary.txt', 'dear diary')
    model.script(
      'Look around',
      { tools: [['Grep', { pattern: 'dear', path: `${world.home}/private` }]] },
      { text: 'No.' },
    )
    await say('Look around', () => press('Reject'))
    assert.match(lastResult(), /did not approve/)
  })

  await t.test("DSH's tools run for the owning agent, under DSH's gate, and redacted", async () => {
    const book = (amount) => ({ tools: [['mcp__dsh__ledger', { amount }]] })
    model.script('Book these', book(5), book(500), book(-1), { text: 'Booked.' })
    await say('Book these', async () => {
      await see(page, 'A large amount')
      await press('Reject')
    })
    const [small, large, refused] = world.calls(sessionId).slice(-3)
    assert.deepEqual([small.name, small.text], ['ledger', `Booked 5 for ${sessionId} with [REDACTED_ENV:SHOP_TOKEN]`])
    assert.deepEqual([large.isError, refused.isError], [true, true])
    assert.match(lastResult(), /Refused by \[REDACTED_ENV:SHOP_TOKEN\]/)
  })

  await t.test("tasks fill the to-do panel, and a subagent's calls nest under its card", async () => {
    model.script(
      'Count the stock',
      { tools: [['Bash', { command: 'echo 12 crates', description: 'Count crates' }]] },
      { text: '12.' },
    )
    const agent = { description: 'Stock count', prompt: 'Count the stock', run_in_background: false }
    model.script(
      'Do the inventory',
      { tools: [['TaskCreate', { subject: 'Count everything', description: 'All of it' }]] },
      { tools: [['TaskUpdate', { taskId: '1', status: 'in_progress' }]] },
      { tools: [['Agent', agent]] },
      { text: 'Twelve crates.' },
    )
    await say('Do the inventory')
    assert.deepEqual(world.events(sessionId, 'todo/write').at(-1).data.todos, [
      { content: 'Count everything', status: 'in_progress' },
    ])
    await see(page, /1 in progress/)
    const [{ data: nested }] = world.events(sessionId, 'tool/ptc-dispatch')
    const root = world.events(sessionId, 'tool/call').at(-1).data
    assert.deepEqual([root.name, nested.rootCallId, nested.name], ['subagent', root.callId, 'bash'])
    assert.deepEqual(nested.content, [{ type: 'text', text: '12 crates' }])
    await showWork(page)
    await see(page, 'Count crates')
  })

  await t.test('a retry shows while Claude waits for it', async () => {
    const [held, busy] = [gate(), { status: 529, error: { type: 'overloaded_error', message: 'Busy' } }]
    const replies = [busy, busy]
    model.script('Try hard', () => replies.shift() ?? { text: 'Got through.', holdUntil: held })
    await say('Try hard', async () => {
      await see(page, /model request \(\d\/10\)/)
      held.open()
    })
    assert.equal(world.events(sessionId, 'llm/retry-started').length, 2)
  })

  await t.test('images go both ways, and only from inside the workspace', async () => {
    const secret = world.write('private/secret.png', Buffer.from(PIXEL, 'base64'))
    world.write('shop/dot.png', Buffer.from(PIXEL, 'base64'))
    world.write('shop/broken.png', 'not an image')
    symlinkSync(secret, `${shop}/link.png`)
    const drawing = (inner) => `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20">${inner}</svg>`
    const box = '<rect width="10" height="10" fill="teal"/>'
    world.write('shop/plain.svg', drawing(box))
    world.write(
      'shop/sly.svg',
      drawing(`${box}<script>alert(1)</script><image href="${secret}" width="40" height="20"/>`),
    )
    model.script('Show the art', { text: `See \`dot.png\`, plain.svg, sly.svg, broken.png, link.png and ${secret}.` })
    const turn = world.events(sessionId, 'turn/start').length + 1
    await world.dsh.prompt(sessionId, [
      { type: 'text', text: 'Show the art' },
      { type: 'image', mediaType: 'image/png', data: PIXEL },
    ])
    assert.deepEqual(await world.turnEnd(sessionId, turn), { kind: 'completed' })
    assert.equal(blocksIn(model.turns('claude').at(-1), 'image').length, 1)
    const { content } = world.events(sessionId, 'assistant/message').at(-1).data.message
    const images = content.filter((block) => block.type === 'image').map((block) => block.attachment)
    assert.deepEqual(
      images.map((image) => image.width),
      [1, 80, 80],
    )
    assert.equal(images[2].attachmentId, images[1].attachmentId)
    rmSync(`${shop}/plain.svg`)
  })

  await t.test('after a restart it reopens, with its images', async () => {
    await world.restartDsh()
    page = await openPage()
    await openSession(page, /Shop questions/)
    await eventually(() => page.locator('img').evaluateAll((all) => all.some((image) => image.naturalWidth === 80)))
  })
})
