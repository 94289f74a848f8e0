// A DSH plugin that writes logs as another process would: `config.sessions` are headers, each given one prompt.

export const inject = ['sessionPersistence']

export async function apply({ sessionPersistence }, { sessions }) {
  for (const header of sessions) {
    const message = {
      id: header.id,
      role: 'user',
      source: { kind: 'user' },
      content: [{ type: 'text', text: 'Hello' }],
    }
    const events = [
      { type: 'turn/start', data: { turn: 1 } },
      { type: 'user/message', data: message, surfaceOp: 'append' },
      { type: 'turn/end', data: { turn: 1, reason: { kind: 'completed' } } },
    ]
    const handle = await sessionPersistence.create({ version: 4, isSeeded: false, ...header })
    await handle.append(events.map((event, seq) => ({ ...event, seq, time: header.createdAt })))
    await handle.flush()
    await handle.close()
  }
  process.exit()
}
