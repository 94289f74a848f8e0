// A small shop with sample conversations and a scripted model. The demo, the README's picture and the guide all use it.
import { ClaudeSession, CodexSession, GeminiSession, OpenCodeSession } from './agents.mjs'
import { AGENTS } from './live-agents.mjs'
import { PiSession } from './pi.mjs'
import { GANGWAY, World } from './world.mjs'

export const PROMPTS = {
  change: 'Raise the VAT to 21%',
  limit: 'Now round the total to cents',
  review: 'Review the changes to cart.js',
}
const DAY = 86_400_000

export async function sampleWorld() {
  const fallback = `This model is scripted. It knows these prompts: ${Object.values(PROMPTS).join('; ')}.`
  const world = await World.create({ agents: Object.keys(AGENTS), fallback, title: 'VAT and rounding' })
  world.write('bin/gangway', `#!/bin/sh\nexec '${GANGWAY}' "$@"\n`, { mode: 0o755 })
  world.shop = world.folder('shop')
  // Only a login with a plan is told of that plan's limit.
  world.claudeSettings({ env: { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'made-up-plan-login' } })
  scriptModel(world)
  saveConversations(world)
  return world
}

function scriptModel(world) {
  const { model } = world
  const cart = world.write('shop/cart.js', 'export const VAT = 0.19\n\nexport const total = (net) => net * (1 + VAT)\n')
  const dsh = {
    read: (file_path) => ['read', { file_path }],
    edit: (file_path, old_string, new_string) => ['edit', { file_path, old_string, new_string }],
  }
  /** A reply with a call of whichever agent asks. A request without tools is for a title. */
  const calling = (call) => (request) =>
    request.tools?.length ? { tools: [call(AGENTS[request.client] ?? dsh)] } : { text: 'VAT and rounding' }
  const read = calling((agent) => agent.read(cart))
  const edit = (before, after) => calling((agent) => agent.edit(cart, before, after))

  model.script(PROMPTS.change, read, edit('export const VAT = 0.19', 'export const VAT = 0.21'), {
    text: 'The rate is 21% now, so a net price of 100 comes to 121.',
  })
  const headers = {
    'anthropic-ratelimit-unified-status': 'rejected',
    'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    'anthropic-ratelimit-unified-reset': String(Math.round(Date.now() / 1000) + 3600),
  }
  const limit = { status: 429, headers, error: { type: 'rate_limit_error', message: 'Limit' } }
  const total = 'export const total = (net) => '
  model.script(
    PROMPTS.limit,
    (request) => (request.client === 'claude' ? limit : read(request)),
    edit(`${total}net * (1 + VAT)`, `${total}Math.round(net * (1 + VAT) * 100) / 100`),
    { text: 'total() now rounds to cents, with the 21% rate from before.' },
  )
  model.script(PROMPTS.review, read, {
    text: 'Both changes are right. One gap: no test covers a price that ends in half a cent.',
  })
}

function saveConversations(world) {
  const [shop, blog, daysAgo] = [world.shop, world.folder('blog'), (days) => Date.now() - days * DAY]
  new ClaudeSession(world, shop, daysAgo(1))
    .withId('3f2a9c1e-5b7d-4e08-9a41-6c0d8e2f7b35')
    .user('Where is VAT applied?')
    .shell('grep -n VAT cart.js', '1:export const VAT = 0.19')
    .assistant('Only in total(), which adds it to the net price.')
    .save()
  new CodexSession(world, shop, daysAgo(4))
    .withId('019b6e42-8c1f-7a53-b9d0-2e4f6a8c1d37')
    .user('Why is the total off by a cent?')
    .script('grep -n total cart.js', '3:export const total = (net) => net * (1 + VAT)')
    .assistant('The total is never rounded, so the invoice and the page disagree.')
    .save()
  new GeminiSession(world, shop, daysAgo(12))
    .withId('b81d40c7-2a9e-4f16-8d53-7e0c9b3a5f24')
    .turn('把结账页面翻译成中文', '已翻译。')
    .save()
  new OpenCodeSession(world, blog, daysAgo(20))
    .withId('ses_7c3e91d05a2fK4mQ8xTb1nLw6R')
    .turn('Add an RSS feed', 'Added feed.xml.')
    .save()
  new PiSession(world, shop, daysAgo(45), '5e97a2d8-0c64-4b1f-a3e5-9d2b7f4c6e10')
    .user('Which tests cover the cart?')
    .shell('ls tests', 'ls: tests: No such file or directory')
    .assistant('None yet.')
    .save()
}
