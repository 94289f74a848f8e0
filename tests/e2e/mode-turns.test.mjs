import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { test } from 'node:test'
import { claudeSessionOf, dialogue } from '../support/model.mjs'
import { gate, worldFor } from '../support/suite.mjs'
import { eventually } from '../support/world.mjs'

const COMPLETED = { kind: 'completed' }

test('turns, settings and branches', async (t) => {
  const world = await worldFor(t, {
    fallback: 'Fine.',
    env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1', CLAUDE_CODE_ENABLE_TASKS: '0' },
  })
  const { model, shop } = world
  world.write('shop/CLAUDE.md', 'Prices are in florins.')
  world.write('shop/.claude/skills/haggle/SKILL.md', '---\nname: haggle\ndescription: Haggles\n---\nOffer half.')
  const dsh = await world.startDsh()
  const sessions = []
  const fresh = async () => sessions[sessions.push(await dsh.newSession(shop)) - 1]
  const last = () => model.turns('claude').at(-1)

  await t.test("models and efforts are Claude's own, and change between turns", async () => {
    const sessionId = await fresh()
    const before = await dsh.rpc('session/modelCatalog', {})
    const { models } = before.groups.find((group) => group.id === 'claude-code')
    assert.ok(['default', 'opus', 'sonnet', 'haiku'].every((id) => models.some((it) => it.id === id)))
    for (const [name, reasoningEffort] of [
      ['sonnet', 'low'],
      ['opus', 'max'],
    ]) {
      await dsh.rpc('session/selectModel', {
        request: { sessionId, provider: 'claude-code', model: name, reasoningEffort },
      })
      await world.ask(sessionId, `Hello ${name}`)
      assert.deepEqual([last().model.includes(name), last().output_config.effort], [true, reasoningEffort])
    }
    assert.deepEqual((await dsh.rpc('session/modelCatalog', {})).default, before.default)
    await world.ask(await dsh.newSession(shop, 'standard'), 'Hello DSH')
    assert.equal(dialogue(model.turns('deepseek').at(-1))[0], 'user: Hello DSH')
  })

  await t.test('Claude keeps its prompt, CLAUDE.md and skills, and usage is per response', async () => {
    const sessionId = await fresh()
    const usage = { input_tokens: 11, output_tokens: 22, cache_read_input_tokens: 33, cache_creation_input_tokens: 44 }
    const todos = [{ content: 'Haggle', status: 'pending' }]
    model.script(
      'Offer half.',
      { usage, tools: [['TodoWrite', { todos: [{ ...todos[0], activeForm: 'Haggling' }] }]] },
      { text: 'Half.' },
    )
    await world.ask(sessionId, '/haggle')
    assert.match(JSON.stringify(last().messages), /Prices are in florins/)
    assert.ok(JSON.stringify(last().system).length > 3000)
    assert.deepEqual(
      world.events(sessionId, 'assistant/message').map(({ data }) => Object.values(data.usage)),
      [
        [11, 22, 33, 44],
        [120, 30, 0, 0],
      ],
    )
    assert.deepEqual(
      [world.calls(sessionId)[0].name, world.events(sessionId, 'todo/write')[0].data.todos],
      ['todo_write', todos],
    )
    assert.ok(world.events(sessionId, 'request/context').at(-1).data.contextWindow >= 200_000)
  })

  await t.test('full access asks nothing', async () => {
    const sessionId = await fresh()
    await dsh.command(sessionId, '/permission danger-full-access')
    model.script('Go wild', { tools: [['Bash', { command: 'touch ../wild' }]] }, { text: 'Done.' })
    await world.ask(sessionId, 'Go wild')
    assert.ok(existsSync(`${world.home}/wild`))
  })

  await t.test('steering and queued messages arrive once, in order', async () => {
    const [sessionId, held] = [await fresh(), gate()]
    model.script('Start work', { text: 'Working', holdUntil: held, tools: [['Bash', { command: 'ls' }]] })
    await dsh.prompt(sessionId, 'Start work')
    await eventually(() => dialogue(last()).includes('user: Start work'))
    await dsh.prompt(sessionId, 'Queued one')
    await dsh.prompt(sessionId, 'Steer one', 'steer')
    await dsh.prompt(sessionId, 'Steer two', 'steer')
    held.open()
    await eventually(() => world.said(sessionId).slice(-2).join() === 'user: Queued one,assistant: Fine.')
    const order = ['Start work', 'Steer one', 'Steer two', 'Queued one']
    const among = (value) => JSON.stringify(value).match(new RegExp(order.join('|'), 'g'))
    assert.deepEqual([among(last().messages), among(world.said(sessionId))], [order, order])
  })

  await t.test("a background task's own turn shows as a turn", async () => {
    const sessionId = await fresh()
    await dsh.command(sessionId, '/permission danger-full-access')
    const held = gate()
    model.script(
      'Check the shelves',
      { text: 'Looking', holdUntil: held, tools: [['Bash', { command: 'echo shelves' }]] },
      { text: 'Full.' },
    )
    model.script(
      'Send a helper',
      { tools: [['Agent', { description: 'Shelves', prompt: 'Check the shelves' }]] },
      { text: 'Sent.' },
    )
    model.script('<task-notification>', { text: 'The helper is back.' })
    model.script('What now?', { text: 'Nothing.' })
    await world.ask(sessionId, 'Send a helper')
    held.open()
    assert.deepEqual(await world.turnEnd(sessionId, 2), COMPLETED)
    await world.ask(sessionId, 'What now?')
    assert.deepEqual(world.said(sessionId).slice(1), [
      'assistant: Sent.',
      'assistant: The helper is back.',
      'user: What now?',
      'assistant: Nothing.',
    ])
    assert.equal(world.events(sessionId, 'tool/ptc-dispatch')[0].data.content[0].text, 'shelves')
  })

  await t.test('a branch forks the Claude session at that message', async () => {
    const sessionId = await fresh()
    await world.ask(sessionId, 'First word')
    const [parent, atSeq] = [claudeSessionOf(last()), world.events(sessionId, 'turn/end')[0].seq]
    await world.ask(sessionId, 'Second word')
    const branch = (await dsh.rpc('session/fork', { request: { sessionId, atSeq } })).sessionId
    sessions.push(branch)
    await eventually(() => world.logs().has(branch))
    assert.deepEqual(await world.ask(branch, 'Other word'), COMPLETED)
    assert.deepEqual(dialogue(last()), ['user: First word', 'assistant: Fine.', 'user: Other word'])
    assert.notEqual(claudeSessionOf(last()), parent)
  })

  await t.test('/compact and /clear keep the link right, also across a restart', async () => {
    const [compacted, cleared] = [await fresh(), await fresh()]
    await world.ask(compacted, 'Long story')
    const id = claudeSessionOf(last())
    assert.deepEqual(await world.ask(compacted, '/compact'), COMPLETED)
    assert.match(world.said(compacted).at(-1), /compacted its context/)
    await world.ask(cleared, 'Forget this')
    await world.ask(cleared, '/clear')
    assert.match(world.said(cleared).at(-1), /context is cleared/)
    await world.reopen(...sessions)

    await world.ask(compacted, 'Go on')
    assert.equal(claudeSessionOf(last()), id)
    assert.match(JSON.stringify(last().messages), /continued from a previous conversation/)
    assert.ok(['Glob', 'Grep'].every((name) => last().tools.some((tool) => tool.name === name)))
    assert.deepEqual(await world.ask(cleared, 'Anew'), COMPLETED)
    assert.doesNotMatch(JSON.stringify(last().messages), /Forget this/)
    await world.reopen(compacted, cleared)
  })
})
