// Claude Code's transcripts are a private format, so the official SDK is the judge of Gangway's reader.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ClaudeSession } from '../support/agents.mjs'
import { seeded } from '../support/random.mjs'
import { worldFor } from '../support/suite.mjs'
import { ROOT } from '../support/world.mjs'

const asList = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content)
const isCall = (line) => line.startsWith('call ')

/** A line for each block. Parallel results are sorted: see the differences below. */
function normalised(lines) {
  const results = lines.filter((line) => line.startsWith('result ')).sort()
  return { said: lines.filter((line) => !line.startsWith('result ')), results }
}

const ofSdk = (messages) =>
  messages.flatMap(({ type, message }) =>
    asList(message.content).map((block) => {
      if (block.type === 'tool_use') return `call ${block.id} ${block.name}`
      if (block.type === 'tool_result')
        return `result ${asList(block.content)
          .map((it) => it.text)
          .join('')}`
      return `${type}: ${block.text ?? block.thinking}`
    }),
  )

const ofGangway = (entries) =>
  entries.flatMap(({ kind, blocks }) =>
    blocks.map((block) => {
      if (block.type === 'tool-call') return `call ${block.id} ${block.name}`
      return kind === 'tool-result' ? `result ${block.text}` : `${kind}: ${block.text}`
    }),
  )

function generate(world, random, n) {
  const session = new ClaudeSession(world, world.folder(random.pick(['shop', '博客 site'])))
  session.entrypoint = random.pick(['cli', 'cli', 'claude-vscode', 'sdk-ts'])
  const ends = []
  for (let turn = 0; turn <= random.below(12); turn++) {
    if (ends.length && random.next() < 0.25) session.leaf = random.pick(ends)
    const prompt = `Prompt ${n}.${turn} ${random.pick(['', '船 🚢', 'two\nlines', 'long '.repeat(60)])}`.trim()
    session.user(random.next() < 0.5 ? prompt : asList(prompt))
    for (let step = random.below(3); step > 0; step--)
      session.shell(...Array.from({ length: 2 + 2 * random.below(3) }, (_, at) => `${turn}.${step}.${at}`))
    session.assistant({ type: 'thinking', thinking: `Thought ${turn}`, signature: 'c2ln' }, `Answer ${turn}`)
    ends.push(session.leaf)
    const label = random.pick([
      ['custom-title', 'customTitle'],
      ['ai-title', 'aiTitle'],
      ['last-prompt', 'lastPrompt'],
      null,
      null,
      null,
    ])
    if (label) session.label(label[0], { [label[1]]: `${label[0]} ${turn}` })
  }
  return session.save().id
}

test("the Claude reader agrees with the SDK's", async (t) => {
  const world = await worldFor(t, { install: false, fallback: 'Answered.' })
  const { shop } = world
  const random = seeded(11)
  const generated = Array.from({ length: 40 }, (_, n) => generate(world, random, n))

  const list = (n) => ['Bash', { command: `echo ${n}` }]
  world.model.script(
    'Run both',
    { thinking: 'Both at once.', text: 'Running.', tools: [list(1), list(2)] },
    { text: 'Ran.' },
  )
  const real = [await world.claude(shop, 'Run both'), await world.claude(shop, '你好 🚢', '--name', 'Named')]
  await world.claude(shop, 'And again', '--resume', real[0])
  real.push(await world.claude(shop, 'Elsewhere', '--resume', real[0], '--fork-session'))
  const compacted = await world.claude(shop, 'Before')
  for (const prompt of ['/compact', 'After']) await world.claude(shop, prompt, '--resume', compacted)

  const reminded = new ClaudeSession(world, shop).turn('<system-reminder>rules</system-reminder>\nTyped', 'Fine')
  reminded.user('Stopped').assistant({ type: 'tool_use', id: 'toolu_1', name: 'Bash', input: {} })
  reminded.user('[Request interrupted by user]').save()

  const ids = [...generated, ...real, compacted, reminded.id]
  const sdk = JSON.parse(await world.must(process.execPath, [`${ROOT}/tests/support/sdk-reader.mjs`, ...ids]))
  const rows = (await world.json('list', '--hidden')).sessions
  const both = async (id) => [
    ofGangway((await world.json('show', `claude:${id}`)).entries),
    ofSdk(sdk.sessions[id].messages),
  ]

  await t.test('on which sessions there are, with their titles and folders', () => {
    assert.deepEqual(
      rows
        .filter((row) => !row.hidden)
        .map((row) => row.id)
        .sort(),
      sdk.listed.sort(),
    )
    assert.equal(rows.length, ids.length)
    for (const { id, title, cwd } of rows.filter((row) => row.id !== reminded.id))
      assert.deepEqual([title, cwd], [sdk.sessions[id].info.summary, sdk.sessions[id].info.cwd])
  })

  await t.test('on the messages of generated transcripts, and of ones that Claude Code just wrote', async () => {
    for (const id of [...generated, ...real]) assert.deepEqual(...(await both(id)).map(normalised))
  })

  await t.test('it differs in that results follow the order of their calls', async () => {
    const [ours] = await both(real[0])
    assert.deepEqual(ours.slice(ours.findLastIndex(isCall) + 1).slice(0, 2), ['result 1', 'result 2'])
  })

  await t.test("it differs in that a row's time is its last message's, and not its file's", () => {
    assert.equal(rows.find((row) => row.id === reminded.id).updatedAt, reminded.time)
    assert.ok(sdk.sessions[reminded.id].info.lastModified > reminded.time)
  })

  await t.test('it differs in keeping what precedes a compaction, and in showing a command as typed', async () => {
    const [ours, theirs] = await both(compacted)
    assert.deepEqual([ours[0], theirs.includes('user: Before')], ['user: Before', false])
    assert.ok(ours.includes(theirs[0].replace('user', 'compaction')))
    assert.ok(ours.includes('user: /compact') && theirs.some((line) => line.includes('<command-name>/compact')))
    assert.deepEqual(ours.slice(-2), theirs.slice(-2))
  })

  await t.test("it differs in leaving out Claude Code's own words, and in answering every call", async () => {
    const [ours, theirs] = await both(reminded.id)
    const shared = ['assistant: Fine', 'user: Stopped', 'call toolu_1 Bash']
    assert.deepEqual(theirs, [
      'user: <system-reminder>rules</system-reminder>\nTyped',
      ...shared,
      'user: [Request interrupted by user]',
    ])
    assert.deepEqual(ours, [
      'user: Typed',
      ...shared,
      'result [Outcome unknown: no result was recorded for this call.]',
      'note: [Stopped]',
    ])
  })
})
