// Anthropic's Messages API, which Claude Code and DSH speak. The other APIs' requests are read into its shape.
import { setTimeout as sleep } from 'node:timers/promises'
import { id, pieces } from './stream.mjs'

export const path = /^\/v1\/messages(\?|$)/

export const read = (body) => body

export const write = (response, body, reply) => (body.stream ? stream : whole)(response, body.model, reply)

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
