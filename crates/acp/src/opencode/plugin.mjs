// Gangway's plugin for OpenCode. It decides nothing: it holds each call and each result until the driver has answered.

/**
 * The parts of OpenCode's interface that are used here.
 * @typedef {{ tool: string, callID: string }} Call
 * @typedef {{ type: string, properties: { sessionID?: string, status?: { type: string }, error?: object } }} Event
 */

/** @type {(path: string, body: object) => Promise<Record<string, unknown> | null>} */
async function post(path, body) {
  const { GANGWAY_BRIDGE_URL: url, GANGWAY_BRIDGE_TOKEN: token } = process.env
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
  // The person may take longer than Bun's five minutes.
  const request = { method: 'POST', headers, body: JSON.stringify(body), timeout: false }
  const response = await fetch(`${url}/${path}`, request)
  if (!response.ok) throw new Error('The call was stopped.')
  return /** @type {Promise<Record<string, unknown> | null>} */ (response.json())
}

export default async () => ({
  /** @param {{ model?: string, default_agent?: string }} config */
  config: ({ model, default_agent }) => post('greeting', { model, mode: default_agent }).catch(() => {}),

  /** @type {(call: Call, pending: { args: object }) => Promise<void>} */
  async 'tool.execute.before'({ tool, callID }, { args }) {
    const answer = await post('hook/check', { id: callID, name: tool, arguments: args })
    if (!answer?.isAllowed) throw new Error(String(answer?.reason))
  },

  /** @type {(call: Call, result: object) => Promise<void>} */
  async 'tool.execute.after'(_, result) {
    if (result) Object.assign(result, await post('hook/redact', result))
  },

  /** @param {{ event: Event }} _ */
  async event({ event: { type, properties } }) {
    if (type === 'session.error' || properties?.status?.type === 'retry')
      await post('hook/report', properties).catch(() => {})
  },
})
