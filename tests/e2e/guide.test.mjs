// Runs every example of the guide, in order, and compares what it prints. UPDATE_GUIDE=1 writes the new output instead.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { test } from 'node:test'
import { sampleWorld } from '../support/sample-world.mjs'
import { ROOT } from '../support/world.mjs'

const GUIDE = `${ROOT}docs/guide.md`
/** A shell's command, a message in DSH, or a button there, with the output up to the next one or to the end of its fence. */
const EXAMPLE = /^(\$ |> |\[)(.*)\n((?:(?!\$ |> |\[|```).*\n)*)/gm

/** Without the ids and times that differ from run to run. */
const steady = (text) =>
  text
    .replace(/\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g, '<id>')
    .replace(/undo \w[\w-]*/g, 'undo <batch>')
    .replace(/\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?/g, '<time>')
    .replace(/ +/g, ' ')

test('the guide shows what its examples print', async (t) => {
  const world = await sampleWorld()
  t.after(() => world.close())
  const dsh = await world.startDsh()
  const sessionId = await dsh.newSession(world.shop)
  const answerOf = (reason) => reason.error?.message ?? world.said(sessionId).at(-1).replace('assistant: ', '')
  const RUNNERS = {
    '$ '(command) {
      return world.must('sh', ['-c', `exec 2>&1; ${command}`], { cwd: world.shop })
    },
    '> ': async (line) =>
      line.startsWith('/')
        ? (await dsh.command(sessionId, line)).result.text
        : answerOf(await world.ask(sessionId, line)),
    async '['(label) {
      const ends = world.events(sessionId, 'turn/end')
      const { offers } = await dsh.json('/session-agent/offers', {
        sessionId,
        code: ends.at(-1).data.reason.error.code,
      })
      const { agent } = offers.find(({ title }) => label === `Continue with ${title}]`)
      await dsh.json('/session-agent/change', { sessionId, agent, retry: true })
      return answerOf(await world.turnEnd(sessionId, ends.length + 1))
    },
  }

  const guide = readFileSync(GUIDE, 'utf8')
  const fences = [...guide.matchAll(/^```(?:console|text)\n.*?^```/gms)].map(([fence]) => fence)
  const outputs = []
  for (const [, mark, input] of fences.flatMap((fence) => [...fence.matchAll(EXAMPLE)])) {
    // The page shows no code under a reply.
    const output = (await RUNNERS[mark](input)).replace(/\n[A-Z_]+$/, '').replaceAll(world.home, '/home/you')
    outputs.push(`${mark}${input}\n${output.trimEnd()}\n`)
  }
  assert.ok(outputs.length > 10)
  const actual = fences.reduce(
    (text, fence) => text.replace(fence, () => fence.replace(EXAMPLE, () => outputs.shift())),
    guide,
  )
  if (process.env.UPDATE_GUIDE) writeFileSync(GUIDE, actual)
  else assert.equal(steady(actual), steady(guide))
  assert.match(world.read('shop/cart.js'), /VAT = 0.21.*Math.round/s)
  assert.deepEqual(world.model.complaints, [])
})
