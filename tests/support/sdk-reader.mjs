// Prints what the official SDK makes of the Claude sessions under this process's home.

import { getSessionInfo, getSessionMessages, listSessions } from '@anthropic-ai/claude-agent-sdk'

const listed = (await listSessions({ includeProgrammatic: false })).map((session) => session.sessionId)
const sessions = {}
for (const id of process.argv.slice(2))
  sessions[id] = { info: await getSessionInfo(id), messages: await getSessionMessages(id) }
console.log(JSON.stringify({ listed, sessions }))
