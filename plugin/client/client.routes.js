// Calls to Gangway's routes.
window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.routes.js',
  factory() {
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
      const response = await fetch(`.${path}`, { ...post, headers, signal })
      if (response.ok) return response
      const refusal = await response.json().catch(() => ({ message: `HTTP ${response.status}` }))
      throw Object.assign(new Error(refusal.message), { code: refusal.code })
    }

    return {
      call: async (path, body, signal) => (await send(path, body, 'application/json', signal)).json(),

      async *stream(path, body, signal) {
        const response = await send(path, body, 'application/x-ndjson', signal)
        const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
        let rest = ''
        for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
          const lines = (rest + piece.value).split('\n')
          rest = lines.pop() ?? ''
          for (const line of lines.map((text) => JSON.parse(text))) {
            if (line.type === 'error') throw new Error(line.message)
            yield line
          }
        }
      },
    }
  },
})
