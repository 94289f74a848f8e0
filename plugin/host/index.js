// The plugin's host half. It calls DSH's services for the engine, which makes every decision.
import { getDshRuntimeVersion } from '@deepseek-ai/dsh-app-boot'
import { Adapter } from './adapter.js'
import { Commands } from './commands.js'
import { Engine } from './engine.js'
import { Holds } from './holds.js'
import { imageHandlers } from './images.js'
import { jobHandlers } from './jobs.js'
import { Listing } from './listing.js'
import { logHandlers } from './logs.js'
import { Modes } from './modes.js'
import { noticeHandlers } from './notices.js'
import { rewindHandlers } from './rewind.js'
import { mountRoutes } from './routes.js'
import { Selections } from './selection.js'
import { sessionHandlers } from './sessions.js'
import { serveDshAgent } from './taken-over.js'
import { followTurns } from './turn-events.js'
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
  const [listing, holds, modes] = [new Listing(ctx), new Holds(ctx), new Modes(ctx)]
  let announceModels = () => {}
  /** @type {Engine} */
  const engine = new Engine(ctx, config, (ended) => ({
    'dsh/about': () => ({ version: getDshRuntimeVersion(), profile: ctx.get('profileContext')?.name ?? null }),
    'dsh/loaded': () => ctx.get('loader').await(),
    'models/announce': () => announceModels(),
    ...commands.handlers(),
    ...imageHandlers(ctx),
    ...jobHandlers(ctx, engine, ended),
    ...logHandlers(ctx, { ended, listing, holds }),
    ...noticeHandlers(ctx),
    ...rewindHandlers(ctx),
    ...selections.handlers(),
    ...sessionHandlers(ctx, holds, ended),
    ...turnHandlers(ctx, holds, modes),
    ...workspaceHandlers(ctx),
  }))
  const selections = new Selections(ctx, engine, holds, modes)
  const commands = new Commands(ctx, engine, modes)
  ctx.effect(() => () => engine.stop())
  const offer = await engine.start()
  mountRoutes(ctx, engine, offer.routes)

  modes.all = offer.modes
  selections.follow()
  const providers = modes.all.map(({ id }) => id)
  ctx.effect(() => {
    const registration = ctx.llm.registerAdapter(providers, new Adapter(ctx, engine, modes, selections))
    announceModels = () => registration.replace(providers)
    return registration
  })
  serveDshAgent(ctx, engine, modes)
  followTurns(ctx, engine, holds, modes)
  commands.follow(offer.commands)
  await modes.registerPresets()
}
