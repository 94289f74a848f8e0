// DSH's Workspaces.

/**
 * @param {import('../dsh.js').Context} ctx
 * @returns {import('./rpc.js').Handlers}
 */
export const workspaceHandlers = (ctx) => ({
  'workspace/list': () =>
    ctx.workspaceRegistry.list().map(({ id, path, title, sessionIds }) => ({ id, path, title, sessionIds })),

  'workspace/version'() {
    const { archivedSessionIds, pinnedSessionIds } = ctx.workspaceRegistry
    /** @type {[string, string][]} */
    const workspaces = ctx.workspaceRegistry.list().map(({ id, updatedAt }) => [id, updatedAt])
    const version = { workspaces, archived: [...archivedSessionIds], pinned: [...pinnedSessionIds] }
    return { version, startedAt: Math.floor(performance.timeOrigin) }
  },

  'session/archive': ({ sessionId }) => ctx.workspaceRegistry.archiveSession(sessionId),
  'session/unarchive': ({ sessionId }) => ctx.workspaceRegistry.unarchiveSession(sessionId),
  'workspace/delete': async ({ workspaceId }) => void (await ctx.workspaceRegistry.delete(workspaceId)),

  async 'workspace/attach'({ sessionId, cwd }) {
    const workspace = await ctx.workspaceRegistry.create(cwd)
    await workspace.attachSession(sessionId)
    return workspace.id
  },
})
