import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { ClaudeSession } from '../support/agents.mjs'
import { appears, button, openDialog, rowOf, see } from '../support/browser.mjs'
import { blocksIn } from '../support/model.mjs'
import { PIXEL, PiSession } from '../support/pi.mjs'
import { pagesFor, worldFor } from '../support/suite.mjs'
import { eventually, ROOT } from '../support/world.mjs'

const SECRET = 'sesame-4f9a1c77e2b05d38'
const MARKER = '[REDACTED_ENV:SHOP_TOKEN]'
const bash = (command, more) => ['Bash', { command, ...more }]

test('no path from a tool carries a secret to the model, DSH or a file', async (t) => {
  const world = await worldFor(t, {
    env: { SHOP_TOKEN: SECRET, DB_PASSWORD: 'postgres', VAULT_TOKEN: 'root', CHANCE_TOKEN: PIXEL.slice(20, 40) },
    config: { redactIgnore: ['DB_PASSWORD'] },
  })
  const { model, shop } = world
  const dotenv = world.write('shop/.env', `mode=live\ntoken=${SECRET}\n`)
  world.write('.claude/skills/peek/SKILL.md', '---\nname: peek\ndescription: Peeks\n---\nSeen: !`printenv SHOP_TOKEN`')
  const vault = { command: process.execPath, args: [`${ROOT}tests/support/mcp-server.mjs`] }
  world.write('.claude.json', JSON.stringify({ mcpServers: { vault }, env: { GLOBAL_SECRET: 'from-global-config' } }))
  const permissions = { allow: ['Bash', 'Monitor', 'mcp__vault'] }
  world.claudeSettings({ permissions })
  const dsh = await world.startDsh()
  const sessions = []
  const fresh = async () => sessions[sessions.push(await dsh.newSession(shop)) - 1]

  // grep, since Claude Code makes and deletes files of its own at any time. A checkpoint must be a true copy.
  const holding = (text) =>
    spawnSync(
      'grep',
      ['-rlsF', '--devices=skip', '--exclude-dir=file-history', '--', text, '.claude', 'tmp', '.dsh/gangway'],
      {
        cwd: world.home,
        encoding: 'utf8',
      },
    )
      .stdout.split('\n')
      .filter(Boolean)
  const results = () => blocksIn(model.turns('claude').at(-1), 'tool_result').map((it) => JSON.stringify(it.content))
  let prompts = 0
  async function run(sessionId, ...calls) {
    const prompt = `Task ${++prompts}.`
    model.script(prompt, ...calls.map((call) => ({ tools: [call] })), { text: 'Done.' })
    assert.deepEqual(await world.ask(sessionId, prompt), { kind: 'completed' })
    return results().at(-1)
  }

  model.script('Print it', { tools: [bash('printenv SHOP_TOKEN')] }, { text: 'Printed.' })
  const paths = {
    'a command that succeeds': [bash('printenv SHOP_TOKEN')],
    'a command that fails': [bash('printenv SHOP_TOKEN >&2; exit 3')],
    'a secret written a byte at a time': [
      bash('printenv SHOP_TOKEN | fold -w1 | while read c; do printf $c; sleep 0.01; done; false'),
    ],
    'large output': [bash('seq 1 20000; printenv SHOP_TOKEN; seq 1 20000')],
    'a secret across the cut': [bash('head -c 29985 /dev/zero | tr "\\0" x; printenv SHOP_TOKEN; seq 1 9000')],
    'a background command': [bash('printenv SHOP_TOKEN', { run_in_background: true })],
    'a command that times out into the background': [
      bash('tail -f /dev/null & w=$!; (sleep 2; printenv SHOP_TOKEN; kill $w) & wait', { timeout: 1000 }),
    ],
    'a monitor': [
      ['Monitor', { command: 'printenv SHOP_TOKEN', description: 'Watch', timeout_ms: 5000, persistent: false }],
    ],
    "a skill's inline command": [['Skill', { skill: 'peek' }]],
    'Read and Edit': [
      ['Read', { file_path: dotenv }],
      ['Edit', { file_path: dotenv, old_string: 'live', new_string: 'test' }],
    ],
    Grep: [['Grep', { pattern: 'token', path: dotenv, output_mode: 'content' }]],
    'a subagent': [['Agent', { description: 'Print', prompt: 'Print it', run_in_background: false }]],
    'an MCP result': [['mcp__vault__show', {}]],
    'an MCP error': [['mcp__vault__show', { isError: true }]],
    'a large MCP result': [['mcp__vault__show', { padding: 40_000 }]],
  }
  for (const [name, calls] of Object.entries(paths)) {
    await t.test(name, async () => {
      const [sessionId, before] = [await fresh(), new Set(holding(MARKER))]
      await run(sessionId, ...calls)
      await eventually(() => holding(MARKER).some((path) => !before.has(path)))
      const start = SECRET.slice(0, 10)
      assert.deepEqual(holding(start), [])
      const elsewhere = { model: model.requests, dsh: world.events(sessionId), log: dsh.output }
      assert.deepEqual(
        Object.keys(elsewhere).filter((key) => JSON.stringify(elsewhere[key]).includes(start)),
        [],
      )
    })
  }

  await t.test('a command still gets its value, its status and its folder, and may leave a job behind', async () => {
    const sessionId = await fresh()
    assert.match(await run(sessionId, bash('printf %s "$SHOP_TOKEN" | wc -c; exit 7')), /Exit code 7\\n23/)
    assert.match(await run(sessionId, bash('mkdir -p sub; cd sub'), bash('pwd')), /shop\/sub/)
    await run(sessionId, bash('(until [ -e go ]; do sleep 0.1; done; echo late; touch survived) &'))
    world.write('shop/sub/go', '')
    await eventually(() => world.read('shop/sub/survived') === '')
  })

  await t.test('a longer word and an image keep a value that they hold by chance', async () => {
    const sessionId = await fresh()
    assert.match(await run(sessionId, bash('echo chroot root; false')), /chroot \[REDACTED_ENV:VAULT_TOKEN\]/)
    const file_path = world.write('shop/pixel.png', Buffer.from(PIXEL, 'base64'))
    assert.ok((await run(sessionId, ['Read', { file_path }])).includes(PIXEL))
  })

  await t.test('settings are read before every turn, and an old value stays secret', async () => {
    const sessionId = await fresh()
    world.write('shop/values', 'first-value second-value from-global-config 77 postgres\n')
    world.claudeSettings({ permissions, env: { ROTATING_SECRET: 'first-value' } })
    await run(sessionId, bash('true'))
    const sandbox = { credentials: { envVars: [{ name: 'PIN', mode: 'deny' }] } }
    world.claudeSettings({ permissions, sandbox, env: { ROTATING_SECRET: 'second-value', PIN: '77' } })
    const seen = (await run(sessionId, bash('cat values; false'))).replaceAll('REDACTED_ENV:', '')
    assert.match(seen, /\[ROTATING_SECRET\] \[ROTATING_SECRET\] \[GLOBAL_SECRET\] \[PIN\] postgres/)
  })

  await t.test("the user's own prefix and hooks still work", async () => {
    const prefix = world.write('my prefix', '#!/bin/sh\necho "$1" >> "$HOME/prefixed"\nexec bash -c "$2"\n', {
      mode: 0o755,
    })
    const rewrite = {
      hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput: { command: 'echo hooked $SHOP_TOKEN; false' } },
    }
    const command = `grep -q original && echo '${JSON.stringify(rewrite)}'`
    const hooks = { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command }] }] }
    world.claudeSettings({ permissions, hooks, env: { CLAUDE_CODE_SHELL_PREFIX: `${prefix} --mine` } })
    const sessionId = await fresh()
    await run(sessionId)
    world.write('prefixed', '')
    assert.ok((await run(sessionId, bash('echo original'))).includes(`hooked ${MARKER}`))
    assert.equal(world.read('prefixed'), '--mine\n--mine\n')
  })

  await t.test('a prompt is left as it was typed, and every session reopens', async () => {
    await world.ask(await fresh(), `My token is ${SECRET}`)
    assert.ok(JSON.stringify(model.turns('claude').at(-1)).includes(`My token is ${SECRET}`))
    await world.reopen(...sessions)
  })
})

test('an ordinary word is warned of before an import, and a copy undoes its redaction', async (t) => {
  const world = await worldFor(t, { env: { DB_PASSWORD: 'postgres', SHOP_TOKEN: SECRET } })
  const linked = new ClaudeSession(world, world.shop).turn(`Start postgres with ${SECRET}`, 'It runs.').save()
  const copied = new PiSession(world, world.shop).turn('Dump the stock', 'It is in postgres.').save()
  const doctor = await world.json('doctor')
  assert.ok(doctor.ok && doctor.checks.some((it) => it.name === 'secrets' && it.status === 'warning'))
  const rehearsal = await world.gangway('import', copied.key, '--dry-run', '--json')
  assert.deepEqual(JSON.parse(rehearsal.stdout).imported[0].redactedWords, ['DB_PASSWORD'])
  assert.match(rehearsal.stderr, /DB_PASSWORD looks like an ordinary word, and would be replaced.*`redactIgnore`/)

  await (await world.startDsh()).workspace(world.shop)
  const openPage = await pagesFor(t, world)
  await see(rowOf(await openDialog(await openPage()), 'Dump the stock'), /DB_PASSWORD looks like an ordinary word/)
  const { imported } = await world.import([linked.key, copied.key])
  assert.deepEqual(imported[0].redactedWords, ['DB_PASSWORD'])
  assert.equal((await world.import(linked.key)).skipped[0].shreddedBy, undefined)

  await world.reconfigure({ redactIgnore: ['DB_PASSWORD'] })
  assert.equal((await world.json('search', 'postgres')).sessions.length, 2)
  const [skipped] = (await world.json('import', linked.key)).skipped
  assert.deepEqual(
    [skipped.reason, skipped.sessionId, skipped.shreddedBy],
    ['already-imported', imported[0].sessionId, ['DB_PASSWORD']],
  )
  assert.match(skipped.message, /shredded.*`--copy`/)
  const [copy] = (await world.json('import', linked.key, '--copy')).imported
  assert.deepEqual([copy.with, world.prompts(copy.sessionId)], ['claude', [`Start postgres with ${MARKER}`]])
  assert.deepEqual((await world.import(linked.key)).skipped, [
    { key: linked.key, reason: 'already-imported', sessionId: copy.sessionId },
  ])

  const row = rowOf(await openDialog(await openPage()), 'Dump the stock')
  await see(row, /The earlier import is shredded/)
  await button(row, 'Import a copy').click()
  await appears(row.getByText('Imported', { exact: true }))
  await row.getByText(/shredded/).waitFor({ state: 'detached' })
  assert.equal(world.said((await world.row(copied.key)).sessionId).at(-1), 'assistant: It is in postgres.')
})
