// A scripted Messages API on loopback. Claude Code and DSH both speak it, each under its own path.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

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

const id = (prefix) => `${prefix}_${randomUUID().replaceAll('-', '').slice(0, 24)}`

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

/** The reply to a request that does not stream, which is how Claude Code retries after a broken stream. */
function whole(response, model, { text }) {
  const content = [{ type: 'text', text }]
  const usage = { input_tokens: 120, output_tokens: 30 }
  response.writeHead(200, { 'content-type': 'application/json' })
  response.end(
    JSON.stringify({
      id: id('msg'),
      type: 'message',
      role: 'assistant',
      model,
      content,
      stop_reason: 'end_turn',
      usage,
    }),
  )
}

async function stream(response, model, reply) {
  const send = (type, data) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`)
  let index = 0
  async function block(start, deltas, pause) {
    send('content_block_start', { index, content_block: start })
    for (const delta of deltas) send('content_block_delta', { index, delta })
    await pause
    send('content_block_stop', { index: index++ })
  }
  const pieces = (text) => text.match(/.{1,12}/gsu) ?? []
  const { output_tokens = 30, ...input } = { input_tokens: 120, ...reply.usage }

  response.writeHead(200, { 'content-type': 'text/event-stream' })
  const usage = { ...input, output_tokens: 1 }
  send('message_start', { message: { id: id('msg'), type: 'message', role: 'assistant', model, content: [], usage } })
  if (reply.thinking) {
    const deltas = pieces(reply.thinking).map((thinking) => ({ type: 'thinking_delta', thinking }))
    const signature = { type: 'signature_delta', signature: 'c2NyaXB0ZWQ=' }
    await block({ type: 'thinking', thinking: '' }, [...deltas, signature])
  }
  if (reply.text) {
    const deltas = pieces(reply.text).map((text) => ({ type: 'text_delta', text }))
    if (reply.breaksOff) {
      block({ type: 'text', text: '' }, deltas, new Promise(() => {}))
      await sleep(100)
      send('error', { error: { type: 'api_error', message: 'The stream broke off' } })
      return response.end()
    }
    await block({ type: 'text', text: '' }, deltas, reply.holdUntil)
  }
  if (reply.advice) {
    const call = { type: 'server_tool_use', id: id('srvtoolu'), name: 'advisor', input: {} }
    await block(call, [{ type: 'input_json_delta', partial_json: '{}' }])
    await block(
      { type: 'advisor_tool_result', tool_use_id: call.id, content: { type: 'advisor_result', text: reply.advice } },
      [],
    )
    await block({ type: 'text', text: '' }, [{ type: 'text_delta', text: 'So advised.' }])
  }
  for (const [name, input] of reply.tools ?? []) {
    const deltas = pieces(JSON.stringify(input)).map((partial_json) => ({ type: 'input_json_delta', partial_json }))
    await block({ type: 'tool_use', id: id('toolu'), name, input: {} }, deltas)
  }
  send('message_delta', {
    delta: { stop_reason: reply.stopReason ?? (reply.tools ? 'tool_use' : 'end_turn') },
    usage: { output_tokens },
  })
  send('message_stop', {})
  response.end()
}

/**
 * Starts the model. `script(prompt, ...replies)` gives the replies that follow a prompt holding that text.
 * A reply is `{thinking, text, tools: [[name, input]], usage, holdUntil, advice, breaksOff, stopReason}` or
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
    const [, client] = /^\/(\w+)\/v1\/messages(\?|$)/.exec(request.url) ?? []
    if (!client) return response.writeHead(404).end()
    const body = await json(request)
    requests.push({ client, headers: request.headers, ...body })
    const isTitle = body.output_config?.format?.schema?.properties?.title
    const message = complaintAbout(body.messages)
    if (message) complaints.push(message)
    const refusal = message && { status: 400, error: { type: 'invalid_request_error', message } }
    const scripted = refusal || (isTitle ? { text: JSON.stringify({ title }) } : replyTo(body))
    const reply = (typeof scripted === 'function' ? scripted(body) : scripted) ?? { text: fallback }
    if (!reply.status) return (body.stream ? stream : whole)(response, body.model, reply)
    response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers })
    response.end(JSON.stringify({ type: 'error', error: reply.error }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const origin = `http://127.0.0.1:${server.address().port}`

  return {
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
