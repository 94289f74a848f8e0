// `make demo`: DSH Web in a throwaway home, with sample conversations and a scripted model. It needs no account.
import { PROMPTS, sampleWorld } from '../tests/support/sample-world.mjs'

const world = await sampleWorld()
const variables = Object.entries(world.env).map(([name, value]) => `${name}='${value}'`)
const script = `#!/bin/sh\ncd '${world.shop}' && exec env -i TERM="$TERM" ${variables.join(' ')} bash --norc\n`
const shell = world.write('shell', script, { mode: 0o755 })
const dsh = await world.startDsh()
await dsh.workspace(world.shop)
console.log(`
Gangway demo. The conversations are samples, and the model is scripted. docs/guide.md works through it.

  ${dsh.url}

- Choose the mode Claude Code, and send: ${PROMPTS.change}
- "Import sessions" is at the foot of the sidebar.
- For the command line, run this in another terminal: ${shell}

Ctrl+C ends the demo and deletes its files.`)
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => dsh.stop())
await dsh.exited
await world.close()
