// A stdio MCP server whose one tool prints SHOP_TOKEN, as a success or as an error, after any amount of padding.
import { createInterface } from 'node:readline'

const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'vault', version: '1' },
  }),
  'tools/list': () => ({
    tools: [{ name: 'show', inputSchema: { type: 'object' }, _meta: { 'anthropic/alwaysLoad': true } }],
  }),
  'tools/call': ({ arguments: { isError = false, padding = 0 } }) => ({
    isError,
    content: [{ type: 'text', text: `vault ${process.env.SHOP_TOKEN} ${'pad '.repeat(padding)}` }],
  }),
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: results[method]?.(params) ?? {} }))
}
