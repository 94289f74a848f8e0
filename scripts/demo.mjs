// `make demo`: DSH Web in a throwaway home, with sample conversations and a scripted model. It needs no account.
import { CodexSession, GeminiSession, OpenCodeSession } from '../tests/support/agents.mjs'
import { AGENTS } from '../tests/support/live-agents.mjs'
import { PiSession } from '../tests/support/pi.mjs'
import { World } from '../tests/support/world.mjs'

const TRY = 'Raise the VAT to 21%'
const DAY = 86_400_000
const fallback = `[Demo] This model is scripted. With any agent but DSH's own, try: ${TRY}`
const world = await World.create({ agents: Object.keys(AGENTS), fallback })
const [shop, blog] = [world.folder('demo-shop'), world.folder('demo-blog')]
const cart = world.write(
  'demo-shop/cart.js',
  'export const VAT = 0.19\n\nexport const total = (net) => net * (1 + VAT)\n',
)

world.model.script(
  'Where is VAT applied',
  {
    thinking: 'A search will show it.',
    tools: [['Bash', { command: 'grep -n VAT cart.js', description: 'Find VAT' }]],
  },
  { text: '[Demo] Only in `cart.js`, where `total` adds it to the net price.' },
)
/** A reply with a call of whichever agent asks. */
const calling = (call, reply) => (request) =>
  AGENTS[request.client] && { ...reply, tools: [call(AGENTS[request.client])] }
world.model.script(
  TRY,
  calling((agent) => agent.read(cart), {
    thinking: 'The rate is a constant in cart.js.',
    text: 'I will read the file first.',
  }),
  calling((agent) => agent.edit(cart, 'export const VAT = 0.19', 'export const VAT = 0.21')),
  calling((agent) => agent.shell("awk 'BEGIN { print 100 * 1.21 }'")),
  { text: '[Demo] The rate is 21% now, so a net price of 100 comes to 121.' },
)
await world.claude(shop, 'Sample: Where is VAT applied?')
new PiSession(world, shop, Date.now() - 2 * DAY)
  .user('Sample: Which tests cover the cart?')
  .tool('bash', { command: 'ls tests' }, 'ls: tests: No such file or directory')
  .assistant('[Demo] None yet.')
  .save()
new PiSession(world, blog, Date.now() - 9 * DAY)
  .turn('Sample: Outline a post on our new checkout', '[Demo] 1. The problem. 2. The new flow. 3. What changed.')
  .save()

new CodexSession(world, shop, Date.now() - DAY)
  .user('Sample: Why is the total off by a cent?')
  .script('grep -n total cart.js', '3:export const total = (net) => net * (1 + VAT)')
  .assistant('[Demo] `total` never rounds.')
  .save()
new GeminiSession(world, shop, Date.now() - 3 * DAY).turn('Sample: 把结账页面翻译成中文', '[Demo] 已翻译。').save()
new OpenCodeSession(world, blog, Date.now() - 5 * DAY)
  .turn('Sample: Add an RSS feed', '[Demo] Added `feed.xml`.')
  .save()

const dsh = await world.startDsh()
await dsh.workspace(shop)
console.log(`
Gangway demo. The conversations are samples, and the model is scripted.

  ${dsh.url}

- "Import sessions" is at the foot of the sidebar.
- Choose the mode of Claude Code, Codex, Gemini CLI, OpenCode or pi, and send: ${TRY}

Ctrl+C ends the demo and deletes its files.`)
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => dsh.stop())
await dsh.exited
await world.close()
