// Part of each mode's preset. Keeps a session's requests with that mode's provider until the session changes mode.
// A preset's plugins live as long as its sessions do, so the guard still works after Gangway is unloaded.

/**
 * @param {import('../dsh.js').Context} ctx
 * @param {import('../wire.js').Selection} own
 */
export function apply(ctx, own) {
  ctx.on(
    'agent/request',
    async (_, next) => {
      const route = await next()
      return route.provider === own.provider ? route : { ...own }
    },
    { prepend: true },
  )
}
