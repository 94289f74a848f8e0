// OpenAI's Chat Completions API, which pi and OpenCode speak.
import { add, events, id, pieces, text } from './stream.mjs'

export const path = /^\/v1\/chat\/completions$/

const blocks = (content) =>
  Array.isArray(content)
    ? content.map((part) => (part.image_url ? { type: 'image' } : text(part.text)))
    : content
      ? [text(content)]
      : []

export function read(body) {
  const messages = []
  for (const { role, content, tool_calls = [], tool_call_id } of body.messages) {
    const calls = tool_calls.map((call) => ({ type: 'tool_use', id: call.id, name: call.function.name }))
    if (role === 'tool')
      add(messages, 'user', [{ type: 'tool_result', tool_use_id: tool_call_id, content: blocks(content) }])
    // Unlike the Messages API, this one takes an empty reply.
    else if (content || calls.length)
      add(messages, role === 'developer' ? 'system' : role, [...blocks(content), ...calls])
  }
  return { messages, tools: body.tools?.map((tool) => tool.function), model: body.model, effort: body.reasoning_effort }
}

export async function write(response, { model }, reply) {
  const send = events(response)
  const chunk = (delta, finish_reason = null, usage = undefined) =>
    send({ id: 'scripted', model, choices: [{ index: 0, delta, finish_reason }], usage })
  for (const reasoning_content of pieces(reply.thinking)) chunk({ role: 'assistant', reasoning_content })
  for (const content of pieces(reply.text)) chunk({ role: 'assistant', content })
  await reply.holdUntil
  for (const [index, [name, input]] of (reply.tools ?? []).entries())
    chunk({
      tool_calls: [{ index, id: id('call'), type: 'function', function: { name, arguments: JSON.stringify(input) } }],
    })
  chunk({}, reply.tools ? 'tool_calls' : 'stop', { prompt_tokens: 120, completion_tokens: 30, total_tokens: 150 })
  response.end('data: [DONE]\n\n')
}
