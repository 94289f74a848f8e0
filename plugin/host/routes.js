// Passes HTTP requests to the engine, once DSH has checked their login and origin.

import { saveSettings } from './settings.js'

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Engine } from './engine.js' */
/** @import { HttpPart, Route } from '../wire.js' */

const RELOAD_PATIENCE_MS = 30_000
/** Key of the function that removes the previous load's routes. Global, since a reload may load this module anew. */
const UNMOUNT_PREVIOUS = Symbol.for('dsh-gangway/routes')
const shared = /** @type {Record<symbol, (() => void) | undefined>} */ (globalThis)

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
  // Read the services now: DSH removes them from `ctx` on unload, and the routes outlive that.
  const { connection, webServer } = ctx
  const editor = ctx.get('configEditor')
  shared[UNMOUNT_PREVIOUS]?.()
  const disposers = routes.map((route) => {
    /** @type {(request: IncomingMessage, response: ServerResponse) => Promise<void>} */
    const handler = async (request, response) => {
      const rejection = connection.requestRejection(request)
      if (rejection === 403 || (rejection && route.needsLogin))
        return refuse(response, rejection, REJECTIONS[rejection])
      try {
        await reply(await ask(engine, route, request, response), response, editor)
      } catch (error) {
        const message = error instanceof Error ? error.message : String(error)
        if (response.headersSent) response.end(`${JSON.stringify({ type: 'error', error: 'unavailable', message })}\n`)
        else refuse(response, 503, { error: 'unavailable', message })
      }
    }
    return webServer.register({ kind: 'exact', path: route.path, handler })
  })
  // Keep the routes during a reload, answering 503. Without them DSH would answer with an empty page.
  ctx.effect(() => () => {
    const unmount = () => {
      clearTimeout(timer)
      delete shared[UNMOUNT_PREVIOUS]
      for (const dispose of disposers) dispose()
    }
    const timer = setTimeout(unmount, RELOAD_PATIENCE_MS).unref()
    shared[UNMOUNT_PREVIOUS] = unmount
  })
}

/**
 * @param {Engine} engine
 * @param {Route} route
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 */
async function ask(engine, { path, maxBodyBytes }, request, response) {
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
  return engine.stream('http/request', params, hungUp.signal)
}

/**
 * @param {AsyncGenerator<HttpPart>} parts
 * @param {ServerResponse} response
 * @param {import('../dsh.js').ConfigEditor | undefined} editor
 */
async function reply(parts, response, editor) {
  /** @param {HttpPart} part */
  function send(part) {
    if (part.type === 'head') response.writeHead(part.status, part.headers)
    else if (part.type === 'body') response.write(part.text)
  }
  for await (const part of parts) {
    send(part)
    if (part.type !== 'reconfigure') continue
    // Saving reloads the plugin and stops the engine, so read the rest of the reply first.
    const rest = []
    for await (const later of parts) rest.push(later)
    const failure = await saveSettings(editor, part.changes).catch((error) => error)
    if (failure) {
      const message = `DSH did not save the settings: ${failure.message}. Edit the patch file that has them.`
      return refuse(response, 409, { error: 'SETTINGS_NOT_SAVED', message })
    }
    for (const later of rest) send(later)
  }
  response.end()
}

/**
 * Resolves to null as soon as the body exceeds `limit`. The rest of the body is discarded.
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
