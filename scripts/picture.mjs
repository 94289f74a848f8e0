// `make picture`: takes the README's picture from the demo.
import { button, launchBrowser, openPage, openSession, see } from '../tests/support/browser.mjs'
import { PROMPTS, sampleWorld } from '../tests/support/sample-world.mjs'
import { ROOT } from '../tests/support/world.mjs'

const [world, browser] = await Promise.all([sampleWorld(), launchBrowser()])
try {
  const dsh = await world.startDsh()
  await world.gangway('import', '--all')
  const sessionId = await dsh.newSession(world.shop)
  await world.ask(sessionId, PROMPTS.change)
  await world.ask(sessionId, PROMPTS.limit)
  const page = await openPage(browser, dsh, { viewport: { width: 1180, height: 1060 }, deviceScaleFactor: 1.5 })
  await openSession(page, 'VAT and rounding')
  await button(page, 'Continue with DSH').click()
  await world.turnEnd(sessionId, 3)
  await world.pick(sessionId, 'codex')
  await world.ask(sessionId, PROMPTS.review)
  await see(page, 'Both changes are right')
  await page.mouse.move(0, 0)
  await page.screenshot({ path: `${ROOT}docs/screenshot.png`, animations: 'disabled' })
} finally {
  await Promise.all([browser.close(), world.close()])
}
