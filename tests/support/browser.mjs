// Real Chromium on DSH Web.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import { eventually } from './world.mjs'

function executable() {
  // The headless shell is Chromium without its own UI, and loads DSH's page with half the work.
  const names = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome']
  const paths = names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  const found = process.env.CHROMIUM ?? paths.find(existsSync)
  if (!found) throw new Error('The end-to-end tests need Chromium. Install it, or set CHROMIUM to its path.')
  return found
}

export const launchBrowser = () =>
  chromium.launch({ executablePath: executable(), args: ['--disable-background-networking', '--disable-gpu'] })

export async function openPage(browser, dsh, options) {
  // Without a GPU, DSH's animations take a third of a core.
  const usual = { viewport: { width: 1280, height: 860 }, locale: 'en-US', reducedMotion: 'reduce' }
  const page = await browser.newPage({ ...usual, ...options })
  page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 30_000))
  // With only loopback the browser reports being offline, and DSH then does not connect.
  await page.addInitScript(() => Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true }))
  await page.goto(dsh.url)
  return page
}

/** Picks the Claude Code mode for the blank session that a fresh page shows. */
export async function chooseClaudeMode(page) {
  // The menu is rebuilt once the blank session exists, which these two controls show.
  await appears(page.getByRole('button', { name: /Access mode/ }))
  await appears(page.getByRole('button', { name: /[Ss]elect (a )?model/ }))
  await page.getByRole('button', { name: 'Standard mode' }).click()
  await page.getByRole('menuitem', { name: /Claude Code/ }).click()
  await appears(page.getByRole('button', { name: /Select model, current Default/ }))
}

export async function pickModel(page, name) {
  const picker = page.getByRole('button', { name: /^Select model/ })
  await picker.click()
  await page.getByRole('menuitem', { name: /^Model/ }).click()
  await page.getByRole('menuitemradio', { name }).first().click()
  // Until the picker shows the pick, DSH sends a prompt to the earlier model.
  await appears(picker.filter({ hasText: name }))
}

export async function send(page, text, key = 'Enter') {
  await page.getByRole('textbox', { name: /\/ commands|plan/ }).fill(text)
  await page.keyboard.press(key)
}

/** Waits for a locator, and says what the page showed if it never comes. */
export const appears = (locator) =>
  locator.waitFor().catch(async (error) => {
    throw new Error(`${error.message}\n${await locator.page().locator('body').ariaSnapshot()}`)
  })

export const see = (page, text) => appears(page.getByText(text).filter({ visible: true }).first())

/** Opens a session from the sidebar, unfolding Workspaces and their older sessions if need be. */
export async function openSession(page, title) {
  const row = page.getByRole('treeitem', { name: title }).last()
  // A row that showed can be gone by the click, as when a new import moves into a folded Workspace.
  await eventually(async () => {
    if (await row.isVisible()) return row.click({ timeout: 5000 }).then(() => true)
    const more = page.getByRole('button', { name: /^Show \d+ more sessions/ })
    await page.getByRole('treeitem', { expanded: false }).or(more).first().click({ timeout: 500 })
  })
}

/** Unfolds the work of the latest finished turn. */
export async function showWork(page) {
  await page
    .getByRole('button', { name: /^Completed/ })
    .last()
    .click()
  await page
    .getByRole('button', { name: /^(Ran|Read|Edited|Wrote|Searched|Used|Called|Delegated) /, expanded: false })
    .first()
    .click()
}

export async function openDialog(page, scope = 'Everywhere') {
  await page.getByRole('button', { name: 'Import sessions' }).click()
  const dialog = page.getByRole('dialog', { name: 'Import sessions' })
  if (scope) await dialog.getByText(scope, { exact: true }).click()
  return dialog
}

/** Keeps the next streamed reply of a route from the page, from the first line that has `text` on. Returns what lets it go. */
export async function holdStream(page, route, text) {
  await page.evaluate(
    ([route, text]) => {
      const [original, released] = [window.fetch, Promise.withResolvers()]
      window.releaseStream = released.resolve
      window.fetch = async (url, options) => {
        if (!String(url).endsWith(route)) return original(url, options)
        window.fetch = original
        const response = await original(url, options)
        async function transform(piece, output) {
          for (const line of piece.split(/(?<=\n)/)) {
            if (line.includes(text)) await released.promise
            output.enqueue(line)
          }
        }
        const stages = [new TextDecoderStream(), new TransformStream({ transform }), new TextEncoderStream()]
        return new Response(
          stages.reduce((body, stage) => body.pipeThrough(stage), response.body),
          response,
        )
      }
    },
    [route, text],
  )
  return () => page.evaluate(() => window.releaseStream())
}

export const hasFocus = (locator) => eventually(() => locator.evaluate((it) => it === document.activeElement))

export const rowOf = (dialog, text) => dialog.getByRole('listitem').filter({ hasText: text })

export const button = (parent, name) => parent.getByRole('button', { name, exact: true })
