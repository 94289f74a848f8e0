// A DSH plugin that prints what DSH's worker threads reply.

export function apply() {
  process.on('worker', (worker) => worker.on('message', (reply) => console.log(`A worker replied: ${reply}`)))
}
