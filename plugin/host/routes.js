// Passes HTTP requests to the engine, once DSH has checked their login and origin.

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Engine } from './engine.js' */
/** @import { Route } from '../wire.js' */

const REJECTIONS = {
  401: { error: 'unauthorized', message: 'Sign in through the address that `dsh web` printed.' },
  403: { error: 'forbidden', message: "Send the request from DSH's own origin." },
}

/**
 * @param {import('../dsh.js').Context} ctx
 * @param {Engine} engine
 * @param {Route[]} routes
 */
export function mountRoutes(ctx, engine, routes) {
  for (const route of routes) {
    /** @type {(request: IncomingMessage, response: ServerResponse) => Promise<void>} */
    const handler = async (request, response) => {
      const rejection = ctx.connection.requestRejection(request)
      if (rejection === 403 || (rejection && route.needsLogin))
        return refuse(response, rejection, REJECTIONS[rejection])
      try {
        await forward(engine, route, request, response)
      } catch (error) {
        const message = error instanceof Error ? error.message : String(error)
        if (response.headersSent) response.end(`${JSON.stringify({ type: 'error', error: 'unavailable', message })}\n`)
        else refuse(response, 503, { error: 'unavailable', message })
      }
    }
    ctx.effect(() => ctx.webServer.register({ kind: 'exact', path: route.path, handler }))
  }
}

/**
 * @param {Engine} engine
 * @param {Route} route
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 */
async function forward(engine, { path, maxBodyBytes }, request, response) {
  const hungUp = new AbortController()
  response.on('close', () => hungUp.abort())
  const body = await readBody(request, maxBodyBytes)
  const headers = Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, String(value)]))
  const params = {
    path,
    method: request.method ?? '',
    headers,
    body,
    remoteAddress: request.socket.remoteAddress ?? '',
  }
  for await (const part of engine.stream('http/request', params, hungUp.signal)) {
    if (part.type === 'head') response.writeHead(part.status, part.headers)
    else response.write(part.text)
  }
  response.end()
}

/**
 * Null as soon as the body is too long. The rest then flows by unread.
 * @param {IncomingMessage} request
 * @param {number} limit
 * @returns {Promise<string | null>}
 */
const readBody = (request, limit) =>
  new Promise((resolve, reject) => {
    /** @type {Buffer[]} */
    const chunks = []
    let length = 0
    request.on('data', (chunk) => {
      length += chunk.length
      if (length > limit) resolve(null)
      else chunks.push(chunk)
    })
    request.on('end', () => resolve(Buffer.concat(chunks).toString()))
    request.on('error', reject)
  })

/**
 * @param {ServerResponse} response
 * @param {number} status
 * @param {{ error: string, message: string }} body
 */
function refuse(response, status, body) {
  response.writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store' })
  response.end(JSON.stringify(body))
}
