// Set-up that ends with the test.
import assert from 'node:assert/strict'
import { readFileSync, rmSync } from 'node:fs'
import { launchBrowser, openPage } from './browser.mjs'
import { ROOT, World } from './world.mjs'

/** A world with a project folder, `shop`. */
export async function worldFor(t, options) {
  const world = await World.create(options)
  world.shop = world.folder('shop')
  t.after(async () => {
    await world.close()
    // Not thrown: that would skip the hooks after this one, and leave a browser running.
    for (const complaint of world.model.complaints) {
      console.error(`The model refused a request: ${complaint}`)
      process.exitCode = 1
    }
  })
  return world
}

/** The row for a plugin of this folder. It is copied, since DSH takes two under this repository for the same package. */
export const testPlugin = (world, id) => ({
  id,
  name: world.write(`${id}.mjs`, readFileSync(`${ROOT}tests/support/${id}-plugin.mjs`)),
})

/** A running DSH in which a plugin answers for the person. */
export async function guardedWorld(t, { mode, ...options } = {}) {
  const world = await worldFor(t, { fallback: 'Fine.', ...options })
  world.plugins = [{ insert: ['asking', 'ledger'].map((id) => testPlugin(world, id)) }]
  world.configure(options.config, world.plugins)
  await world.startDsh()
  let prompts = 0
  world.script = (...calls) => {
    const prompt = `Task ${++prompts}.`
    world.model.script(prompt, ...calls.map((call) => ({ tools: [call] })), { text: 'Done.' })
    return prompt
  }
  /** Has the agent make one call, and returns what the person was asked. */
  world.call = async (sessionId, call) => {
    world.write('asked.jsonl', '')
    assert.deepEqual(await world.ask(sessionId, world.script(call)), { kind: 'completed' })
    return world.asked()
  }
  /** As `call`, with a remark on each approval. Returns the last approval as the page would get it. */
  world.callWithRemark = async (sessionId, call, remark) => {
    const { origin, cookie } = world.dsh
    const file = world.write('remark.json', JSON.stringify({ origin, cookie, remark }))
    const asked = await world.call(sessionId, call).finally(() => rmSync(file))
    assert.equal(asked.length, 1)
    return JSON.parse(world.read('view.json'))
  }
  world.asked = () => world.read('asked.jsonl').split('\n').filter(Boolean).map(JSON.parse)
  world.session = async (...commands) => {
    const sessionId = await world.dsh.newSession(world.shop, mode)
    for (const command of commands) await world.dsh.command(sessionId, command)
    return sessionId
  }
  return world
}

/** Returns a function that opens a fresh page on the world's current DSH. */
export async function pagesFor(t, world) {
  const browser = await launchBrowser()
  t.after(() => browser.close())
  let page
  return async (options) => {
    await page?.close()
    page = await openPage(browser, world.dsh, options)
    return page
  }
}

/** A promise with its resolver, for holding a scripted reply open. */
export function gate() {
  let open
  const opened = new Promise((resolve) => {
    open = resolve
  })
  return Object.assign(opened, { open })
}
