// A scripted model on loopback. Each client has its own path, and speaks its own API there.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import * as chat from './model/chat.mjs'
import * as gemini from './model/gemini.mjs'
import * as messages from './model/messages.mjs'
import * as responses from './model/responses.mjs'

const APIS = [messages, responses, chat, gemini]

export const claudeSessionOf = (request) => request.headers['x-claude-code-session-id']

const blocksOf = (message) =>
  typeof message.content === 'string' ? [{ type: 'text', text: message.content }] : message.content

/** The texts of a message, without the reminders that Claude Code adds. */
export const textsOf = (message) =>
  blocksOf(message)
    .filter((block) => block.type === 'text' && !block.text.startsWith('<system-reminder>'))
    .map((block) => block.text)

/** Every block of one type in a request. */
export const blocksIn = (request, type) => request.messages.flatMap(blocksOf).filter((block) => block.type === type)

/** What the person and the model said in a request, as `role: text` lines. */
export const dialogue = (request) =>
  request.messages
    .filter((message) => message.role !== 'system')
    .flatMap((message) => textsOf(message).map((text) => `${message.role}: ${text.trim()}`))

/** How often a text occurs in a request's messages. */
export const count = (request, text) => JSON.stringify(request.messages).split(text).length - 1

/** Why the real API would refuse these messages, if it would. */
function complaintAbout(messages) {
  const turns = []
  for (const [index, message] of messages.entries()) {
    const blocks = blocksOf(message)
    // Claude Code sends system messages that only carry a setting.
    if (!blocks.length && message.role !== 'system')
      return `messages.${index}: all messages must have non-empty content`
    const inner = blocks.flatMap((block) => (Array.isArray(block.content) ? block.content : []))
    if ([...blocks, ...inner].some((block) => block.type === 'text' && !block.text.trim()))
      return `messages.${index}: text content blocks must be non-empty`
    // The API joins the messages that one role sends in a row.
    if (message.role === turns.at(-1)?.role) turns.at(-1).blocks.push(...blocks)
    else if (message.role !== 'system') turns.push({ role: message.role, blocks: [...blocks] })
  }
  const idsIn = (turn, type, key) => turn?.blocks.filter((it) => it.type === type).map((it) => it[key]) ?? []
  for (let at = 0; at <= turns.length; at++) {
    const [calls, results] = [idsIn(turns[at - 1], 'tool_use', 'id'), idsIn(turns[at], 'tool_result', 'tool_use_id')]
    const unanswered = calls.find((call) => !results.includes(call))
    if (unanswered) return `tool_use ${unanswered} has no tool_result in the next message`
    const unasked = results.find((result) => !calls.includes(result))
    if (unasked) return `tool_result ${unasked} has no tool_use in the previous message`
  }
}

/**
 * Starts the model. `script(prompt, ...replies)` gives the replies that follow a prompt holding that text.
 * A reply is `{thinking, text, tools: [[name, input]], usage, holdUntil, advice, breaksOff, stopReason, headers}` or
 * `{status, error, headers}`, or a function that makes one from the request. A request that the real API would refuse
 * is refused, and its reason is added to `complaints`.
 */
export async function startModel({ fallback = 'No reply is scripted for this prompt.', title = null } = {}) {
  const scripts = []
  const requests = []
  const complaints = []

  function replyTo({ messages }) {
    let answered = 0
    for (const message of messages.toReversed()) {
      if (message.role === 'assistant') answered += 1
      if (message.role !== 'user') continue
      for (const { text } of blocksOf(message).toReversed()) {
        const script = scripts.findLast(({ prompt }) => text?.includes(prompt))
        if (script) return script.replies[answered]
      }
    }
  }

  const server = createServer(async (request, response) => {
    const [, client, rest] = /^\/(\w*)(.*)/.exec(request.url)
    const api = APIS.find(({ path }) => path.test(rest))
    if (!api) return response.writeHead(404).end()
    const body = api.read(await json(request), api.path.exec(rest))
    requests.push(Object.assign(body, { client, headers: request.headers }))
    const isTitle = body.output_config?.format?.schema?.properties?.title
    const message = complaintAbout(body.messages)
    if (message) complaints.push(message)
    const refusal = message && { status: 400, error: { type: 'invalid_request_error', message } }
    const scripted = refusal || (isTitle ? { text: JSON.stringify({ title }) } : replyTo(body))
    const reply = (typeof scripted === 'function' ? scripted(body) : scripted) ?? { text: fallback }
    response.setHeaders(new Map(Object.entries(reply.headers ?? {})))
    if (!reply.status) return api.write(response, body, reply)
    response.writeHead(reply.status, { 'content-type': 'application/json' })
    response.end(JSON.stringify({ type: 'error', error: reply.error }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const origin = `http://127.0.0.1:${server.address().port}`

  return {
    origin,
    requests,
    complaints,
    env: {
      ANTHROPIC_BASE_URL: `${origin}/claude`,
      ANTHROPIC_API_KEY: 'made-up-anthropic-key',
      DEEPSEEK_BASE_URL: `${origin}/deepseek`,
      DEEPSEEK_API_KEY: 'made-up-deepseek-key',
    },
    script: (prompt, ...replies) => scripts.push({ prompt, replies }),
    /** The requests of one client's conversations: those that offer tools, which title requests do not. */
    turns: (client) => requests.filter((request) => request.client === client && request.tools?.length),
    close() {
      server.closeAllConnections()
      server.close()
    },
  }
}
