// Runs DSH's strict reader on the slices of a log that it is sent, up to a null. It replies only if the log passes.
const { parentPort, workerData } = require('node:worker_threads')

/** @type {unknown[]} */
const events = []

parentPort?.on('message', async (slice) => {
  if (slice) return void events.push(...slice)
  const { sessionFormatCatalog: format } = await import(workerData.catalog)
  const reader = format.createRestore(workerData.header, workerData.options)
  for (const event of events) reader.decodeRow(format.encodeCurrentEvent(event))
  reader.finish()
  parentPort?.postMessage('passed')
})
