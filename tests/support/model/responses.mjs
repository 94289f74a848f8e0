// OpenAI's Responses API, which Codex speaks.
import { add, events, id, pieces, text } from './stream.mjs'

export const path = /^\/v1\/responses$/

const blocks = (content) =>
  typeof content === 'string'
    ? [text(content)]
    : content.map((part) => (part.image_url ? { type: 'image' } : text(part.text)))

export function read({ input, tools = [], model, reasoning }) {
  const messages = []
  for (const item of input) {
    if (item.type === 'message') add(messages, item.role === 'developer' ? 'system' : item.role, blocks(item.content))
    else if (item.type === 'additional_tools') tools.push(...item.tools)
    else if (item.type.endsWith('_call'))
      add(messages, 'assistant', [{ type: 'tool_use', id: item.call_id, name: item.name }])
    else if (item.type.endsWith('_output'))
      add(messages, 'user', [{ type: 'tool_result', tool_use_id: item.call_id, content: blocks(item.output ?? []) }])
  }
  return { messages, tools, model, effort: reasoning?.effort }
}

/** A call's input is a text for a custom tool, and its name may have a namespace before a dot. */
export async function write(response, _, reply) {
  const send = events(response)
  const done = (item) => send({ type: 'response.output_item.done', item })
  send({ type: 'response.created', response: {} })
  if (reply.thinking) {
    const item = { type: 'reasoning', id: id('rs'), summary: [] }
    send({ type: 'response.output_item.added', item })
    for (const delta of pieces(reply.thinking))
      send({ type: 'response.reasoning_summary_text.delta', summary_index: 0, delta })
    done({ ...item, summary: [{ type: 'summary_text', text: reply.thinking }] })
  }
  if (reply.text) {
    const item = { type: 'message', id: id('msg'), role: 'assistant', content: [] }
    send({ type: 'response.output_item.added', item })
    for (const delta of pieces(reply.text)) send({ type: 'response.output_text.delta', delta })
    await reply.holdUntil
    done({ ...item, content: [{ type: 'output_text', text: reply.text }] })
  }
  for (const [qualified, input] of reply.tools ?? []) {
    const [name, namespace] = qualified.split('.').reverse()
    const call = { call_id: id('call'), name, namespace }
    if (typeof input === 'string') done({ type: 'custom_tool_call', ...call, input })
    else done({ type: 'function_call', ...call, arguments: JSON.stringify(input) })
  }
  const usage = { input_tokens: 120, output_tokens: 30, total_tokens: 150 }
  send({ type: 'response.completed', response: { id: id('resp'), usage } })
  response.end()
}
