// A DSH plugin for the benchmark: it watches DSH's event loop and turns, and writes copies of logs as the yardstick.

import { monitorEventLoopDelay } from 'node:perf_hooks'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

export const inject = [
  'agents',
  'sessionPersistence',
  'sessionProjectionCache',
  'sessionProjections',
  'webServer',
  'workspaceRegistry',
]

export function apply(ctx) {
  const store = ctx.sessionPersistence
  const delays = monitorEventLoopDelay({ resolution: 1 })
  delays.enable()
  /** The event loop's longest stall since the previous call, in ms. */
  function stall() {
    const longest = delays.max / 1e6
    delays.reset()
    return longest
  }

  async function copy({ ids, suffix }) {
    const logs = []
    for (const id of ids) {
      const handle = await store.open(id, 'read')
      logs.push([{ ...handle.header, id: id + suffix }, structuredClone((await handle.read()).events)])
      await handle.close()
    }
    stall()
    const start = performance.now()
    for (const [header, events] of logs) {
      const handle = await store.create(header)
      await handle.append(events)
      await handle.flush()
      await handle.close()
      ctx.sessionProjectionCache.coldSnapshot(header, 0, events)
    }
    for (const [header] of logs) await (await ctx.workspaceRegistry.create(header.cwd)).attachSession(header.id)
    return { ms: performance.now() - start, stall: stall() }
  }

  /** Waits until an open session has ended this many turns, and gives the number that it has. */
  async function turns({ sessionId, turns: wanted }) {
    const boundary = () => ctx.sessionProjections.stateOf(ctx.agents.get(sessionId).session, 'turnBoundary')
    while (boundary().lastTurn < wanted || boundary().openTurnStartSeq !== null) await sleep(1)
    return boundary().lastTurn
  }

  for (const [name, serve] of Object.entries({ stall, copy, turns })) {
    const handler = async (request, response) => response.end(JSON.stringify(await serve(await json(request))))
    ctx.effect(() => ctx.webServer.register({ kind: 'exact', path: `/bench/${name}`, handler }))
  }
}
