// Calls to Gangway's routes.
window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.routes.js',
  factory() {
    /** @type {(cause: Error) => never} */
    const unreachable = (cause) => {
      throw Object.assign(new Error(cause.message), { code: 'UNREACHABLE' })
    }

    /** @param {{ code?: string, error?: string }} refusal */
    const codeOf = ({ code, error }) => code ?? (error === 'unavailable' ? 'GANGWAY_ENGINE_DOWN' : error)

    /**
     * @param {string} path
     * @param {unknown} body Null for a GET.
     * @param {string} accept
     * @param {AbortSignal} [signal]
     */
    async function send(path, body, accept, signal) {
      const headers = { accept, 'content-type': 'application/json' }
      const post = body === null ? {} : { method: 'POST', body: JSON.stringify(body) }
      // Relative, because DSH may be served under a prefix.
      const response = await fetch(`.${path}`, { ...post, headers, signal }).catch(unreachable)
      if (response.ok) return response
      const refusal = await response.json().catch(() => ({ message: `HTTP ${response.status}` }))
      throw Object.assign(new Error(refusal.message), { code: codeOf(refusal) })
    }

    return {
      call: async (path, body, signal) => (await send(path, body, 'application/json', signal)).json(),

      async *stream(path, body, signal) {
        const response = await send(path, body, 'application/x-ndjson', signal)
        const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
        const read = () => reader?.read().catch(unreachable)
        let rest = ''
        for (let piece = await read(); piece && !piece.done; piece = await read()) {
          const lines = (rest + piece.value).split('\n')
          rest = lines.pop() ?? ''
          for (const line of lines.map((text) => JSON.parse(text))) {
            if (line.type === 'error') throw Object.assign(new Error(line.message), { code: codeOf(line) })
            yield line
          }
        }
      },
    }
  },
})
