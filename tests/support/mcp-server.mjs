// A stdio MCP server. `show` prints SHOP_TOKEN, as a success or as an error, after any amount of padding. `order` asks for
// a quantity, and prints the answer.
import { createInterface } from 'node:readline'

const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'vault', version: '1' },
  }),
  'tools/list': () => ({
    tools: ['show', 'order'].map((name) => ({
      name,
      inputSchema: { type: 'object' },
      _meta: { 'anthropic/alwaysLoad': true },
    })),
  }),
  'tools/call': ({ arguments: { isError = false, padding = 0 } }) => ({
    isError,
    content: [{ type: 'text', text: `vault ${process.env.SHOP_TOKEN} ${'pad '.repeat(padding)}` }],
  }),
}

const FORM = {
  message: 'How many mugs?',
  requestedSchema: {
    type: 'object',
    properties: { quantity: { type: 'integer', title: 'Quantity' }, wrap: { type: 'boolean' } },
  },
}

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
let order

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line)
  if (params?.name === 'order') {
    order = id
    send({ id: 'form', method: 'elicitation/create', params: FORM })
  } else if (id === 'form') send({ id: order, result: { content: [{ type: 'text', text: JSON.stringify(result) }] } })
  else if (id !== undefined) send({ id, result: results[method]?.(params) ?? {} })
}
