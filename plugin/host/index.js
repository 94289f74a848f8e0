// The plugin's host half. It calls DSH's services for the engine, which makes every decision.
import { Engine } from './engine.js'
import { imageHandlers } from './images.js'
import { Listing } from './listing.js'
import { logHandlers } from './logs.js'
import { mountModes } from './modes.js'
import { mountRoutes } from './routes.js'
import { turnHandlers } from './turns.js'
import { workspaceHandlers } from './workspaces.js'

export const inject = [
  'agentDefaultModel',
  'agentPresets',
  'agents',
  'approval',
  'attachments',
  'connection',
  'llm',
  'sandboxPolicy',
  'sessionController',
  'sessionPersistence',
  'sessionProjectionCache',
  'sessionProjections',
  'sessionQuery',
  'sessions',
  'tokenMeter',
  'tools',
  'userQuestions',
  'webServer',
  'workspaceRegistry',
]

/**
 * @param {import('../dsh.js').Context} ctx
 * @param {unknown} config
 */
export async function apply(ctx, config) {
  const listing = new Listing(ctx)
  const engine = new Engine(ctx, config, (ended) => ({
    ...imageHandlers(ctx),
    ...logHandlers(ctx, ended, listing),
    ...turnHandlers(ctx),
    ...workspaceHandlers(ctx, listing),
  }))
  ctx.effect(() => () => engine.stop())
  const offer = await engine.start()
  mountRoutes(ctx, engine, offer.routes)
  await mountModes(ctx, engine, offer)
}
