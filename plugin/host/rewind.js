// What a rewind needs of a session: an outline of its turns, and a branch that ends before one.
import { eventsOf, titleOf } from './history.js'
import { openAgent } from './turns.js'

/** @import { Context, DshEvent, Message } from '../dsh.js' */
/** @import { LoggedCall, LoggedTurn } from '../wire.js' */

/**
 * @param {Context} ctx
 * @returns {import('./rpc.js').Handlers}
 */
export const rewindHandlers = (ctx) => ({
  async 'session/turns'({ sessionId }) {
    const agent = await openAgent(ctx, sessionId)
    const events = await eventsOf(ctx, sessionId)
    const title = titleOf(events)
    const runningJobs = (agent.ctx.get('jobs')?.list(sessionId) ?? [])
      .filter(({ owner, status }) => owner === sessionId && ['running', 'stopping'].includes(status))
      .map(({ kind }) => kind)
    const isRunning = agent.status === 'running'
    return { cwd: agent.session.header.cwd, title, isRunning, runningJobs, turns: turnsOf(events) }
  },

  async 'session/branch'({ sessionId, beforeSeq }) {
    const branch = await (beforeSeq > 0
      ? ctx.sessionController.fork({ sessionId, atSeq: beforeSeq - 1 })
      : blankLike(ctx, sessionId))
    // The branch inherits the queue at the fork point, which still holds the rewound prompt.
    const { inbox } = await openAgent(ctx, branch.sessionId)
    for (const { id } of [...inbox.nextTurn, ...inbox.nextStep]) inbox.remove(id)
    return branch.sessionId
  },
})

/**
 * Creates an empty session to rewind to an import's first prompt. DSH forks only after an event, and none precedes it.
 * @param {Context} ctx
 * @param {string} sessionId
 */
async function blankLike(ctx, sessionId) {
  const { session } = await openAgent(ctx, sessionId)
  const workspaceId = ctx.workspaceRegistry.list().find(({ sessionIds }) => sessionIds.includes(sessionId))?.id
  const agentPreset = ctx.sessionProjections.stateOf(session, 'agentPreset') ?? undefined
  return ctx.sessionController.create({ agentPreset, ...(workspaceId ? { workspaceId } : { cwd: session.header.cwd }) })
}

/** @param {DshEvent[]} events */
function turnsOf(events) {
  /** @type {LoggedTurn[]} */
  const turns = []
  // An interrupted call, whose error has a code, does not count as failed: it may have done part of its work.
  const failures = events.filter(
    ({ type, data }) => type === 'tool/result' && data.message.isError && !data.error?.code,
  )
  const failed = new Set(failures.map(({ data }) => data.message.toolCallId))
  for (const { type, seq, time, data } of events) {
    if (type === 'turn/start') turns.push({ startSeq: seq, prompts: [], replyIds: [], calls: [] })
    const turn = turns.at(-1)
    if (!turn) continue
    if (type === 'user/message' && data.source.kind === 'user') turn.prompts.push({ time, ...promptOf(data) })
    else if (type === 'tool/call' && !failed.has(data.callId)) turn.calls.push(callOf(data, false))
    else if (type === 'tool/ptc-dispatch' && !data.isError) turn.calls.push(callOf(data, true))
    else if (type === 'assistant/message') {
      const { id, source } = data.message
      turn.replyIds.push(id)
      turn.provider = source.provider
      // DSH's own providers also save replay states. Only Gangway's have `dshSessionId`.
      if (source.replayState?.response?.dshSessionId) turn.replay = source.replayState.response
    }
  }
  return turns
}

/** @param {Message} message */
function promptOf({ id, content }) {
  const texts = content.flatMap((block) => (block.type === 'text' ? block.text : []))
  return { id, text: texts.join('\n\n'), attachments: content.length - texts.length }
}

/** @type {(call: { name: string, arguments: unknown }, isNested: boolean) => LoggedCall} */
function callOf({ name, arguments: given }, isNested) {
  const input = typeof given === 'string' ? parsed(given) : given
  const [command, path] = [input?.command, input?.file_path].map((it) => (typeof it === 'string' ? it : undefined))
  return { name, command, path, isNested }
}

/** @param {string} json */
function parsed(json) {
  try {
    return JSON.parse(json)
  } catch {
    // DSH logs a call's arguments as the model wrote them, even if they are not valid JSON.
    return undefined
  }
}
