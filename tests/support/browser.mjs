// Real Chromium on DSH Web.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'

function executable() {
  const names = ['chromium', 'chromium-browser', 'google-chrome']
  const paths = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)))
  const found = process.env.CHROMIUM ?? paths.find(existsSync)
  if (!found) throw new Error('The end-to-end tests need Chromium. Install it, or set CHROMIUM to its path.')
  return found
}

export const launchBrowser = () =>
  chromium.launch({ executablePath: executable(), args: ['--disable-background-networking', '--disable-gpu'] })

export async function openPage(browser, dsh, options) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, locale: 'en-US', ...options })
  page.setDefaultTimeout(30_000)
  // With only loopback the browser reports being offline, and DSH then does not connect.
  await page.addInitScript(() => Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true }))
  await page.goto(dsh.url)
  return page
}
