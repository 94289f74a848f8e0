// An agent with the least that the protocol allows. It resumes nothing, and replies with the text that it was sent.
import { createInterface } from 'node:readline'

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
const sessionId = `bare-${process.pid}`
const update = (update) => send({ method: 'session/update', params: { sessionId, update } })

console.log('Starting up...')
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line)
  if (method === 'initialize') send({ id, result: { protocolVersion: 1, agentCapabilities: {} } })
  if (method === 'session/new') send({ id, result: { sessionId } })
  if (method !== 'session/prompt') continue
  const text = params.prompt.map((block) => block.text).join('\n')
  if (text.endsWith('Give up')) {
    console.error(`Out of luck with ${process.env.BARE_TOKEN}`)
    process.exit(7)
  }
  update({ sessionUpdate: 'hologram' })
  update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: `Heard: ${text}` } })
  send({ id, result: { stopReason: 'end_turn' } })
}
