// A plugin of each mode's preset: no request of its sessions goes to another provider until their mode has changed.
// A preset's plugins live as long as its sessions do, so this holds even once Gangway itself is unloaded.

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
