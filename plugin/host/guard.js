// A plugin of the mode's preset: no request of its sessions goes to another provider.
// A preset's plugins live as long as its sessions do, so this holds even once Gangway itself is unloaded.

export const MODE_ID = 'claude-code'

/** @param {import('../dsh.js').Context} ctx */
export function apply(ctx) {
  ctx.on(
    'agent/request',
    async (_, next) => {
      const route = await next()
      return route.provider === MODE_ID ? route : { provider: MODE_ID, model: 'default' }
    },
    { prepend: true },
  )
}
