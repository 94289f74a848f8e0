// Rows in the chat that no model sees. To DSH each is a command and its reply, which it can show without the plugin.
import { eventsOf } from './history.js'
import { openAgent } from './turns.js'

/**
 * @param {import('../dsh.js').Context} ctx
 * @returns {import('./rpc.js').Handlers}
 */
export function noticeHandlers(ctx) {
  /** Notices are posted one at a time, because DSH cannot open a log that has the same command id twice. */
  let queue = Promise.resolve()

  /** @param {import('../wire.js').PostNotice} request */
  async function post({ sessionId, id: commandId, notice, text }) {
    const { session } = await openAgent(ctx, sessionId)
    const events = await eventsOf(ctx, sessionId)
    if (events.some(({ type, data }) => type === 'command/run' && data.commandId === commandId)) return
    const args = JSON.stringify(notice)
    session.append('command/run', { commandId, name: 'gangway', args, source: { kind: 'user' } })
    session.append('command/done', { commandId, kind: 'success', text })
  }

  return { 'session/notice': (request) => (queue = queue.catch(() => {}).then(() => post(request))) }
}
