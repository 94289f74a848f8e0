// The plugin of the one-shot DSH that `gangway import` starts. Here the engine is the parent process.
import { imageHandlers } from './images.js'
import { logHandlers } from './logs.js'
import { Peer } from './rpc.js'

export const inject = ['attachments', 'sessionPersistence', 'sessionProjections', 'tokenMeter']

/**
 * @param {import('../dsh.js').Context} ctx
 * @param {any} config
 */
export function apply(ctx, config) {
  const handlers = {
    ...imageHandlers(ctx),
    ...logHandlers(ctx),
    'config/read': () => config,
    'log/root': () => ctx.sessionPersistence.root ?? null,
  }
  new Peer(process.stdin, process.stdout, handlers)
  process.stdin.on('end', () => process.exit())
}
