// A scripted Messages API on loopback. Claude Code and DSH both speak it, each under its own path.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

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
    await block({ type: 'text', text: '' }, deltas, reply.holdUntil)
  }
  for (const [name, input] of reply.tools ?? []) {
    const deltas = pieces(JSON.stringify(input)).map((partial_json) => ({ type: 'input_json_delta', partial_json }))
    await block({ type: 'tool_use', id: id('toolu'), name, input: {} }, deltas)
  }
  send('message_delta', { delta: { stop_reason: reply.tools ? 'tool_use' : 'end_turn' }, usage: { output_tokens } })
  send('message_stop', {})
  response.end()
}

/**
 * Starts the model. `script(prompt, ...replies)` gives the replies that follow a prompt holding that text.
 * A reply is `{thinking, text, tools: [[name, input]], usage, holdUntil}` or `{status, error, headers}`, or a function
 * that makes one from the request.
 */
export async function startModel({ fallback = 'No reply is scripted for this prompt.', title = null } = {}) {
  const scripts = []
  const requests = []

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
    const scripted = isTitle ? { text: JSON.stringify({ title }) } : replyTo(body)
    const reply = (typeof scripted === 'function' ? scripted(body) : scripted) ?? { text: fallback }
    if (!reply.status) return stream(response, body.model, reply)
    response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers })
    response.end(JSON.stringify({ type: 'error', error: reply.error }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const origin = `http://127.0.0.1:${server.address().port}`

  return {
    requests,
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
