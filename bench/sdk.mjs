// Prints how long one call of the official SDK takes, without Node's start and the SDK's import.

import { getSessionMessages, listSessions } from '@anthropic-ai/claude-agent-sdk'

const start = performance.now()
const found = await { getSessionMessages, listSessions }[process.argv[2]](process.argv[3])
if (!found.length) throw new Error('the SDK found nothing')
console.log(performance.now() - start)
