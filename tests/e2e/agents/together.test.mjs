// Several agents in one session.
import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { test } from 'node:test'
import { CodexSession } from '../../support/agents.mjs'
import { button, openDialog, openSession, pickModel, rowOf, see, send } from '../../support/browser.mjs'
import { AGENTS } from '../../support/live-agents.mjs'
import { count } from '../../support/model.mjs'
import { PiSession } from '../../support/pi.mjs'
import { pagesFor, worldFor } from '../../support/suite.mjs'
import { eventually } from '../../support/world.mjs'

const COMPLETED = { kind: 'completed' }

test('one session goes through all six agents', async (t) => {
  const world = await worldFor(t, { agents: Object.keys(AGENTS), fallback: 'Fine.' })
  await world.startDsh()
  const sessionId = await world.dsh.newSession(world.shop, 'standard')
  await world.dsh.command(sessionId, '/permission danger-full-access')
  const earlier = []

  /** A turn with a call, whose request must have every earlier turn exactly once. */
  async function turn(agent) {
    const name = `${agent}-${earlier.length}`
    const [prompt, answer, output] = [`Prompt ${name}.`, `Answer ${name}.`, `OUTPUT-${name.toUpperCase()}.`]
    const command = `echo output-${name}. | tr a-z A-Z`
    const call = AGENTS[agent]?.shell(command) ?? ['bash', { command, description: 'Say it' }]
    world.model.script(prompt, { tools: [call] }, { text: answer })
    await world.pick(sessionId, agent)
    assert.deepEqual(await world.ask(sessionId, prompt), COMPLETED)
    earlier.push(prompt, output)
    const request = world.model.turns(agent === 'dsh' ? 'deepseek' : agent).at(-1)
    assert.deepEqual(
      earlier.map((text) => [text, count(request, text)]),
      earlier.map((text) => [text, 1]),
    )
    earlier.push(answer)
  }

  const all = ['dsh', 'codex', 'pi', 'claude', 'gemini', 'opencode']
  await t.test('each is told the turns before it', async () => {
    for (const agent of all) await turn(agent)
  })

  await t.test('after a restart each resumes, and is told only what it missed', async () => {
    await world.reopen(sessionId)
    for (const agent of all) await turn(agent)
    assert.equal((await world.json('list')).sessions.length, 1)
  })

  await t.test("two terminals' turns come in, and reach every agent once", async () => {
    const keys = (await world.json('list', '--hidden')).sessions.filter((row) => row.sessionId === sessionId)
    for (const agent of ['codex', 'pi', 'codex']) {
      const { id, key } = keys.find((row) => row.source === agent)
      const [prompt, answer] = [`Typed ${earlier.length}.`, `Shown ${earlier.length}.`]
      world.model.script(prompt, { text: answer })
      await world.json('resume', key)
      await world.must(agent, AGENTS[agent].turn(prompt, id), { cwd: world.shop })
      await eventually(() => world.said(sessionId).at(-1) === `assistant: ${answer}`)
      earlier.push(prompt, answer)
    }
    for (const agent of ['pi', 'codex', 'claude']) await turn(agent)
    assert.deepEqual([...new Set(world.notices(sessionId).map(({ kind }) => kind))], ['agentChanged'])
  })

  await t.test('without its state the session still resumes each thread', async () => {
    await world.dsh.stop()
    for (const ending of ['', '-wal', '-shm']) rmSync(`${world.dshHome}/gangway/state.db${ending}`, { force: true })
    await world.startDsh()
    for (const agent of ['codex', 'pi']) await turn(agent)
  })
})

test('in the page, an import goes on with any agent, and the picker changes it', async (t) => {
  const world = await worldFor(t, { agents: ['codex', 'pi'], fallback: 'Fine.' })
  const [pi, codex] = [new PiSession(world, world.shop), new CodexSession(world, world.shop)]
  pi.turn('Count the pears', 'Seven pears.').save()
  codex.turn('Count the plums', 'Nine plums.').save()
  await world.startDsh()
  const page = await (await pagesFor(t, world))()

  const dialog = await openDialog(page, null)
  await rowOf(dialog, 'Count the pears').getByRole('checkbox').check()
  await dialog.getByText('Its own', { exact: true }).click()
  await button(dialog, 'Import 1').click()
  await eventually(async () => (await world.row(pi.key)).with === 'pi')
  await page.keyboard.press('Escape')
  await openSession(page, 'Count the pears')
  await send(page, 'And now?')
  await see(page, 'Fine.')
  assert.equal(count(world.model.turns('pi').at(-1), '<past-transcript>'), 0)

  world.model.script('Review it', { text: 'Reviewed.' })
  await pickModel(page, /^GPT-5\.5/i)
  await send(page, 'Review it')
  await see(page, 'Codex answers from here on')
  await see(page, 'Reviewed.')
  assert.equal(count(world.model.turns('codex').at(-1), 'Seven pears.'), 1)

  const [{ sessionId }] = (await world.json('import', codex.key, '--with', 'pi')).imported
  assert.deepEqual(await world.ask(sessionId, 'How many?'), COMPLETED)
  assert.equal(count(world.model.turns('pi').at(-1), 'Nine plums.'), 1)
  assert.equal((await world.json('import', codex.key, '--with', 'gemini')).errors[0].code, 'GEMINI_NOT_FOUND')
})
