// DSH's session list and its Workspaces.

/**
 * @param {import('../dsh.js').Context} ctx
 * @returns {import('./rpc.js').Handlers}
 */
export const workspaceHandlers = (ctx) => ({
  // DSH's list never reads a cold log: it takes the title and time from this cache.
  async 'session/publish'({ sessionId }) {
    if (ctx.sessions.get(sessionId)) return
    const handle = await ctx.sessionPersistence.open(sessionId, 'read')
    const { events } = await handle.read().finally(() => handle.close())
    const snapshot = ctx.sessionProjectionCache.coldSnapshot(handle.header, handle.inheritedEventCount, events)
    const listed = snapshot.values.sessionListMetadata
    ctx.emit('api-session/added', {
      sessionId,
      cwd: handle.header.cwd,
      updatedAt: Math.max(handle.header.createdAt, listed?.lastPromptAt ?? 0),
      agentAvailable: false,
      formatStatus: 'current',
      running: false,
      blank: listed?.blank ?? false,
      projections: { kind: 'cached', ...snapshot },
    })
  },

  'workspace/list': () =>
    ctx.workspaceRegistry.list().map(({ id, path, title, sessionIds }) => ({ id, path, title, sessionIds })),

  async 'workspace/attach'({ sessionId, cwd }) {
    const workspace = await ctx.workspaceRegistry.create(cwd)
    await workspace.attachSession(sessionId)
    return workspace.id
  },
})
