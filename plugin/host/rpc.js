// JSON-RPC 2.0 in both directions, one message per line. `$/item` streams a value and `$/cancel` cancels a request.

/** @import { Readable, Writable } from 'node:stream' */
/** @import { HostMethods } from '../wire.js' */

/**
 * @typedef {{ [Name in keyof HostMethods]?: (params: HostMethods[Name]['params'], signal: AbortSignal) =>
 *   Reply<HostMethods[Name]['reply']> | Promise<Reply<HostMethods[Name]['reply']>> }} Handlers
 * @typedef {{ signal?: AbortSignal, onItem?: (item: any) => void }} CallOptions
 */
/**
 * @template T
 * @typedef {[T] extends [null] ? void : T} Reply
 */

export class CodedError extends Error {
  /** @param {{ code: string, message: string }} error */
  constructor({ code, message }) {
    super(message)
    this.code = code
  }
}

export class Peer {
  #nextId = 0
  /** @type {Map<number, { resolve(value: any): void, reject(error: unknown): void } & CallOptions>} */
  #waiting = new Map()
  /** @type {Map<number, AbortController>} */
  #serving = new Map()
  #output
  #onBroken
  #handlers

  /**
   * @param {Readable} input
   * @param {Writable} output
   * @param {Handlers} handlers
   * @param {() => void} [onBroken] Called when a line cannot be read, since a call may then never get its reply.
   */
  constructor(input, output, handlers, onBroken) {
    this.#onBroken = onBroken
    this.#output = output
    this.#handlers = handlers
    // Write errors are ignored: the owner of the streams notices that the other side is gone, and calls `close`.
    output.on('error', () => {})
    // Not readline: it also breaks lines at U+2028, which JSON leaves unescaped.
    let rest = ''
    input.setEncoding('utf8').on('data', (/** @type {string} */ text) => {
      const [first, ...others] = text.split('\n')
      const lines = [rest + first, ...others]
      rest = lines.pop() ?? ''
      for (const line of lines) this.#read(line)
    })
  }

  get hasOpenCalls() {
    return this.#waiting.size > 0
  }

  /**
   * @param {string} method
   * @param {unknown} params
   * @param {CallOptions} [options]
   * @returns {Promise<any>}
   */
  call(method, params, { signal, onItem } = {}) {
    signal?.throwIfAborted()
    const id = this.#nextId++
    const { promise, resolve, reject } = Promise.withResolvers()
    /** @param {unknown} reason */
    const giveUp = (reason) => {
      this.#waiting.delete(id)
      this.#send({ method: '$/cancel', params: { id } })
      reject(reason)
    }
    const cancel = () => giveUp(signal?.reason)
    /** @param {unknown} item */
    const takeItem = (item) => {
      try {
        onItem?.(item)
      } catch (error) {
        giveUp(error)
      }
    }
    signal?.addEventListener('abort', cancel)
    this.#waiting.set(id, { resolve, reject, onItem: takeItem })
    this.#send({ id, method, params })
    return promise.finally(() => {
      this.#waiting.delete(id)
      signal?.removeEventListener('abort', cancel)
    })
  }

  /** @param {Error} reason */
  close(reason) {
    for (const call of this.#waiting.values()) call.reject(reason)
    for (const request of this.#serving.values()) request.abort(reason)
  }

  /**
   * Must not throw: it runs in a stream listener, where an exception would be an uncaught error in DSH.
   * @param {string} line
   */
  #read(line) {
    try {
      this.#receive(JSON.parse(line))
    } catch {
      this.#onBroken?.()
    }
  }

  /** @param {{ id?: number, method?: string, params?: any, result?: unknown, error?: { data: CodedError } }} message */
  #receive({ id, method, params, result, error }) {
    if (id === undefined) {
      if (method === '$/item') this.#waiting.get(params.id)?.onItem?.(params.item)
      if (method === '$/cancel') this.#serving.get(params.id)?.abort()
    } else if (method) void this.#serve(id, /** @type {keyof Handlers} */ (method), /** @type {never} */ (params))
    else if (error) this.#waiting.get(id)?.reject(new CodedError(error.data))
    else this.#waiting.get(id)?.resolve(result)
  }

  /**
   * @param {number} id
   * @param {keyof Handlers} method
   * @param {never} params
   */
  async #serve(id, method, params) {
    const request = new AbortController()
    this.#serving.set(id, request)
    try {
      const handler = this.#handlers[method]
      if (!handler) throw new Error(`it does not serve ${method}`)
      this.#send({ id, result: (await handler(params, request.signal)) ?? null })
    } catch (error) {
      const cause = error instanceof Error ? error.message : String(error)
      const data =
        error instanceof CodedError
          ? { code: error.code, message: cause }
          : { code: 'DSH_FAILED', message: `DSH failed at ${method} (${cause}). Fix that, then try again.` }
      this.#send({ id, error: { code: -32000, message: data.message, data } })
    } finally {
      this.#serving.delete(id)
    }
  }

  /** @param {object} message */
  #send(message) {
    this.#output.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  }
}
