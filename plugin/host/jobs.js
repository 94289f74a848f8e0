// Shows an agent's background tasks in DSH's own list of jobs, which has their output and a Stop for each.
import { agentOf } from './turns.js'

/** @import { Context, JobHandle } from '../dsh.js' */

/** The longest that a timer can wait. */
const LONGEST_WAIT_MS = 2 ** 31 - 1

/**
 * While DSH's job list is full, a task has no `job` and keeps its latest output in `unlistedOutput`.
 * @typedef {object} Task
 * @property {string} sessionId
 * @property {string} taskId
 * @property {{ kind: string, label: string }} description
 * @property {PromiseWithResolvers<{ status: string }>} end
 * @property {string} unlistedOutput
 * @property {JobHandle} [job]
 */

/**
 * @param {Context} ctx
 * @param {import('./engine.js').Engine} engine
 * @param {AbortSignal} ended Aborts when the engine dies, which also ends its agents.
 * @returns {import('./rpc.js').Handlers}
 */
export function jobHandlers(ctx, engine, ended) {
  /** @type {Map<string, Task>} */
  const tasks = new Map()
  ended.addEventListener('abort', () => {
    for (const { end } of tasks.values()) end.resolve({ status: 'killed' })
    tasks.clear()
  })

  /** @param {Task} task */
  function list(task) {
    const { sessionId, taskId, description, end } = task
    const jobs = agentOf(ctx, sessionId).ctx.get('jobs')
    const cancel = () =>
      void engine.call('live/stopTask', { sessionId, taskId }).catch(() => end.resolve({ status: 'killed' }))
    /** @param {JobHandle} job */
    const run = (job) => {
      task.job = job
      job.append(task.unlistedOutput)
      return { cancel, done: end.promise }
    }
    // DSH refuses to start a job unless a controller that can stop it is attached.
    const detach = jobs.attachController('gangway')
    try {
      const id = jobs.start({ ...description, owner: sessionId, run })
      // Wait for the job, or DSH would report its end to DSH's own agent.
      jobs.wait(id, LONGEST_WAIT_MS, sessionId).then(listWaiting, () => {})
    } finally {
      detach()
    }
  }

  function listWaiting() {
    for (const task of tasks.values()) {
      try {
        if (!task.job) list(task)
      } catch {
        // This session's job list is still full. The task is tried again when another job ends.
      }
    }
  }

  return {
    'job/update'({ sessionId, taskId, change }) {
      const key = JSON.stringify([sessionId, taskId])
      if (change.type === 'start') {
        const description = { kind: change.kind, label: change.label }
        const task = { sessionId, taskId, description, end: Promise.withResolvers(), unlistedOutput: '' }
        tasks.set(key, task)
        return list(task)
      }
      const task = tasks.get(key)
      if (!task) return
      if (task.job) task.job.append(change.text)
      else task.unlistedOutput = change.text || task.unlistedOutput
      if (change.type !== 'end') return
      tasks.delete(key)
      task.end.resolve({ status: change.status })
    },
  }
}
