// DSH's session list and its Workspaces.

/**
 * @param {import('../dsh.js').Context} ctx
 * @param {import('./listing.js').Listing} listing
 * @returns {import('./rpc.js').Handlers}
 */
export const workspaceHandlers = (ctx, listing) => ({
  'session/publish': ({ sessionId }) => listing.publish(sessionId),
  'workspace/list': () =>
    ctx.workspaceRegistry.list().map(({ id, path, title, sessionIds }) => ({ id, path, title, sessionIds })),

  async 'workspace/attach'({ sessionId, cwd }) {
    const workspace = await ctx.workspaceRegistry.create(cwd)
    await workspace.attachSession(sessionId)
    return workspace.id
  },
})
