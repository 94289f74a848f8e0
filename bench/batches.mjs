// Whole stores at once: importing all of one, and showing a large one in the dialog.

import { symlinkSync } from 'node:fs'
import { ClaudeSession, CodexSession, GeminiSession, OpenCodeSession } from '../tests/support/agents.mjs'
import { button, launchBrowser, openPage } from '../tests/support/browser.mjs'
import { PiSession } from '../tests/support/pi.mjs'
import { manySessions } from './generate.mjs'
import { cpuOf, median, medians, ms, report, timed, times, withWorld } from './measure.mjs'

const STORES = {
  'Claude Code': ClaudeSession,
  Codex: CodexSession,
  'Gemini CLI': GeminiSession,
  OpenCode: OpenCodeSession,
  pi: PiSession,
}

const importAll = (Session, count) =>
  withWorld(async (world) => {
    for (let n = 0; n < count; n++)
      new Session(world, world.folder(`project-${n % 20}`)).user(`Task ${n}`).shell('ls', 'a').assistant('Done.').save()
    const cpuFor = (outcome) =>
      cpuOf(async () => {
        const result = await world.json('import', '--all')
        if (result[outcome].length !== count)
          throw new Error(`Not all were ${outcome}: ${JSON.stringify(result.errors[0])}`)
      })
    const [fresh, again] = [await cpuFor('imported'), []]
    // CPU time is counted in 10 ms ticks, and repeating 300 imports takes fewer than ten, so take a median.
    while (again.length < 9) again.push(await cpuFor('skipped'))
    return { fresh, again: median(again) }
  })

export async function batches() {
  for (const [name, Session] of Object.entries(STORES)) {
    const [few, many] = [await medians(() => importAll(Session, 300)), await medians(() => importAll(Session, 3000))]
    const row = (work, kind) =>
      report(
        work,
        `${ms(many[kind])} of CPU`,
        `a tenth of it ${ms(few[kind])}`,
        `${times(many[kind] / few[kind])} its CPU`,
      )
    row(`Import all 3,000 of ${name}`, 'fresh')
    row('The same, already imported', 'again')
  }
}

/** Runs in the page. Scrolls further in each frame, and returns the frames' durations. */
async function scroll(list) {
  const frames = []
  for (let last = await new Promise(requestAnimationFrame); frames.length < 300; ) {
    list.scrollTop += 120
    const now = await new Promise(requestAnimationFrame)
    frames.push(now - last)
    last = now
  }
  return frames
}

export const dialog = () =>
  withWorld(async (world) => {
    symlinkSync(`${manySessions(20_000)}/.claude`, `${world.home}/.claude`)
    const browser = await launchBrowser()
    try {
      const page = await openPage(browser, await world.startDsh())
      const opened = page.getByRole('dialog', { name: 'Import sessions' })
      const [waits, frames] = [[], []]
      for (let round = 0; round <= 5; round++) {
        const opener = page.getByRole('button', { name: 'Import sessions' })
        await opener.waitFor()
        const firstRows = await timed(async () => {
          await opener.evaluate((it) => it.click())
          await page.waitForFunction(() => document.querySelector('.gw-row'))
        })
        await button(opened, 'Claude Code 20000').waitFor()
        // Round 0 only warms the caches.
        if (round) {
          waits.push(firstRows.ms)
          frames.push(...(await opened.locator('.gw-list').evaluate(scroll)))
        }
        await button(opened, 'Close').click()
      }
      report("The dialog's first rows, of 20,000", ms(median(waits)), '', '')
      const slow = frames.toSorted((a, b) => a - b)[Math.floor(frames.length * 0.95)]
      report('A frame while it scrolls', `${ms(median(frames))}, 95th percentile ${ms(slow)}`, '', '')
    } finally {
      await browser.close()
    }
  })
