// Google's Gemini API.
import { add, events, pieces, text } from './stream.mjs'

export const path = /^\/v1beta\/models\/([^:]+):(\w*)[gG]enerateContent/

function block({ functionCall: call, functionResponse: result, inlineData, text: said }) {
  if (call) return { type: 'tool_use', id: call.id ?? call.name, name: call.name }
  if (!result) return inlineData ? { type: 'image' } : text(said)
  return {
    type: 'tool_result',
    tool_use_id: result.id ?? result.name,
    content: [text(JSON.stringify(result.response))],
  }
}

export function read({ contents, tools = [] }, [, model, streams]) {
  const messages = []
  for (const { role, parts } of contents)
    add(messages, role === 'model' ? 'assistant' : role, parts.filter((part) => !part.thought).map(block))
  return { messages, tools: tools.flatMap((tool) => tool.functionDeclarations ?? []), model, streams }
}

export async function write(response, { streams }, reply) {
  const usageMetadata = { promptTokenCount: 120, candidatesTokenCount: 30, totalTokenCount: 150 }
  const chunk = (parts, finishReason) => ({
    candidates: [{ content: { role: 'model', parts }, finishReason }],
    ...(finishReason && { usageMetadata }),
  })
  if (!streams) return response.end(JSON.stringify(chunk([{ text: reply.text }], 'STOP')))
  const send = events(response)
  if (reply.thinking) send(chunk([{ text: reply.thinking, thought: true }]))
  for (const text of pieces(reply.text)) send(chunk([{ text }]))
  await reply.holdUntil
  send(
    chunk(
      (reply.tools ?? []).map(([name, args]) => ({ functionCall: { name, args } })),
      'STOP',
    ),
  )
  response.end()
}
