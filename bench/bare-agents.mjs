// Minimal clients that drive each agent without Gangway.
// `turns` returns a function that runs one turn, and calls its argument for each token.

import { createInterface } from 'node:readline'

/** Returns a function that sends a message, and reads until `isLast` accepts a frame. */
export function exchanging(child) {
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  return async (message, isLast, look) => {
    child.stdin.write(`${JSON.stringify(message)}\n`)
    for (;;) {
      const frame = JSON.parse((await lines.next()).value)
      look?.(frame)
      if (isLast(frame)) return frame.result
    }
  }
}

const request = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params })
const isReply = (frame) => frame.id === 1 && !frame.method
const AGAIN = [{ type: 'text', text: 'Again' }]

async function acpTurns(child, cwd) {
  const exchange = exchanging(child)
  await exchange(request('initialize', { protocolVersion: 1, clientCapabilities: {} }), isReply)
  const { sessionId } = await exchange(request('session/new', { cwd, mcpServers: [] }), isReply)
  return (onToken) =>
    exchange(
      request('session/prompt', { sessionId, prompt: AGAIN }),
      isReply,
      ({ params }) => params?.update?.sessionUpdate === 'agent_message_chunk' && onToken(),
    )
}

export const BARE = {
  codex: {
    args: ['app-server'],
    async turns(child) {
      const exchange = exchanging(child)
      await exchange(request('initialize', { clientInfo: { name: 'bench', version: '1' } }), isReply)
      const { thread } = await exchange(request('thread/start', {}), isReply)
      return (onToken) =>
        exchange(
          request('turn/start', { threadId: thread.id, input: AGAIN }),
          ({ method }) => method === 'turn/completed',
          ({ method }) => method === 'item/agentMessage/delta' && onToken(),
        )
    },
  },
  gemini: { args: ['--acp'], turns: acpTurns },
  opencode: { args: ['acp'], turns: acpTurns },
  pi: {
    args: ['--mode', 'rpc'],
    turns(child) {
      const exchange = exchanging(child)
      return (onToken) =>
        exchange(
          { type: 'prompt', message: 'Again' },
          ({ type }) => type === 'agent_settled',
          ({ assistantMessageEvent }) => assistantMessageEvent?.type === 'text_delta' && onToken(),
        )
    },
  },
}
