// DSH's strict reader. Its last pass over a log cannot be interrupted, so a long log is read on another thread.
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { Worker } from 'node:worker_threads'
import { sessionFormatCatalog as format } from '@deepseek-ai/dsh-session-format-catalog'
import { inSlices } from './fold.js'

/** @import { DshEvent, LogHeader } from '../dsh.js' */

/** The last pass over this many events takes about 25 ms. */
const MOST_EVENTS_ON_THIS_THREAD = 5000
const OPTIONS = { recovery: 'strict', validation: 'current' }

/**
 * Throws if DSH would refuse to open a log.
 * @param {LogHeader} header
 * @param {number} inherited How many events a branch has from its parent.
 * @param {DshEvent[]} events
 */
export async function readStrictly(header, inherited, events) {
  const encoded = format.encodeCurrentHeader({ delegationDepth: 0, ...header }, inherited)
  if (events.length > MOST_EVENTS_ON_THIS_THREAD && (await passesInWorker(encoded, events).catch(() => false))) return
  const reader = format.createRestore(encoded, OPTIONS)
  await inSlices(events, (slice) => {
    for (const event of slice) reader.decodeRow(format.encodeCurrentEvent(event))
  })
  reader.finish()
}

/**
 * Resolves to false, or rejects, both if the log is refused and if this build of DSH cannot run the worker. The
 * caller then reads the log on its own thread to find out which.
 * @param {unknown} header
 * @param {DshEvent[]} events
 */
async function passesInWorker(header, events) {
  const catalog = import.meta.resolve('@deepseek-ai/dsh-session-format-catalog')
  // DSH's packaged build lets a worker load its packages only if one of them is the entry, so the script is preloaded.
  const execArgv = ['--require', fileURLToPath(new URL('./strict-worker.cjs', import.meta.url))]
  const worker = new Worker(fileURLToPath(catalog), { execArgv, workerData: { catalog, header, options: OPTIONS } })
  const passed = once(worker, 'message').then(Boolean, () => false)
  try {
    await inSlices(events, (slice) => worker.postMessage(slice))
    worker.postMessage(null)
    return await passed
  } finally {
    await worker.terminate()
  }
}
