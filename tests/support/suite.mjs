// Set-up that ends with the test.
import { launchBrowser, openPage } from './browser.mjs'
import { World } from './world.mjs'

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
