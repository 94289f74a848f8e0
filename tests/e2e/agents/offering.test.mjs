// Which agents are offered, and what is said when one is missing, old, signed out or configured.
import assert from 'node:assert/strict'
import { existsSync, rmSync } from 'node:fs'
import { test } from 'node:test'
import { AGENTS } from '../../support/live-agents.mjs'
import { count } from '../../support/model.mjs'
import { PIXEL } from '../../support/pi.mjs'
import { guardedWorld } from '../../support/suite.mjs'
import { commandOf, eventually, ROOT } from '../../support/world.mjs'

const COMPLETED = { kind: 'completed' }

const listed = async (world, mode) =>
  (await world.dsh.rpc('session/modelCatalog', {})).groups.find(({ id }) => id === mode)?.models.map(({ id }) => id)

test('an agent is offered while it is installed', async (t) => {
  const world = await guardedWorld(t, { mode: 'codex-cli', config: { agentMaxIdle: 1 } })
  const { codex } = AGENTS
  const script = (body) => {
    rmSync(`${world.home}/bin/codex`)
    world.write('bin/codex', `#!/bin/sh\n${body}\n`, { mode: 0o755 })
  }
  const doctor = async (name) => (await world.json('doctor')).checks.find((check) => check.name === name)
  let sessionId

  await t.test('one that is missing is not, and doctor says how to get it', async () => {
    assert.equal(await listed(world, codex.mode), undefined)
    await assert.rejects(world.session(), /preset/)
    const { status, message } = await doctor('codex')
    assert.deepEqual([status, message.includes('npm install -g @openai/codex')], ['ok', true])
  })

  await t.test('installing it needs no restart, and the picker does not wait for it', async () => {
    world.installAgent('codex')
    assert.deepEqual(await listed(world, codex.mode), ['default'])
    await eventually(async () => (await listed(world, codex.mode)).includes('gpt-5.5'))
    sessionId = await world.session()
    assert.deepEqual(await world.ask(sessionId, 'Hello'), COMPLETED)
  })

  await t.test('idle processes beyond the limit end', async () => {
    assert.deepEqual(await world.ask(await world.session(), 'Hello too'), COMPLETED)
    const servers = () => world.dsh.agentPids().filter((pid) => commandOf(pid).includes('app-server'))
    await eventually(() => servers().length === 1)
  })

  await t.test('a thread that is gone is an error that offers the history', async () => {
    rmSync(`${world.home}/.codex/sessions`, { recursive: true })
    const { error } = await world.ask(sessionId, 'Still there?')
    assert.deepEqual([error.code, /\/handover codex/.test(error.message)], ['CODEX_RESUME_FAILED', true])
    await world.dsh.command(sessionId, '/handover codex')
    assert.deepEqual(await world.ask(sessionId, 'Anew'), COMPLETED)
    assert.equal(count(world.model.turns('codex').at(-1), '<user>\\nHello\\n'), 1)
  })

  await t.test('signed out, it names the command', async () => {
    world.write(codex.settings, world.read(codex.settings).replace('wire_api', 'requires_openai_auth = true, wire_api'))
    const { error } = await world.ask(await world.session(), 'Hello')
    assert.deepEqual([error.code, /codex login/.test(error.message)], ['CODEX_SIGNED_OUT', true])
    assert.match((await doctor('codex sign-in')).message, /codex login/)
  })

  await t.test('an old one is named with the fix, and its models are remembered', async () => {
    script('[ "$1" = --version ] && echo codex-cli 0.20.0 || { echo unexpected argument >&2; exit 2; }')
    await world.restartDsh()
    assert.ok((await listed(world, codex.mode)).includes('gpt-5.5'))
    const { error } = await world.ask(sessionId, 'Hello')
    assert.deepEqual([error.code, /0\.20\.0.*npm install/.test(error.message)], ['CODEX_TOO_OLD', true])
    assert.equal((await doctor('codex')).status, 'warning')
  })

  await t.test('once it is removed, its sessions still open and go on with another agent', async () => {
    rmSync(`${world.home}/bin/codex`)
    await world.restartDsh()
    assert.equal(await listed(world, codex.mode), undefined)
    await world.pick(sessionId, 'dsh')
    assert.deepEqual(await world.ask(sessionId, 'Over to you'), COMPLETED)
  })
})

test('an ACP agent is added by configuration alone', async (t) => {
  const acme = {
    id: 'acme',
    name: 'Acme',
    command: `${ROOT}.local/agents/gemini`,
    args: ['--acp'],
    env: { GEMINI_CLI_NO_RELAUNCH: 'true' },
    modes: { 'workspace-write': 'autoEdit', 'danger-full-access': 'yolo' },
  }
  const bare = {
    id: 'bare',
    name: 'Bare',
    command: process.execPath,
    args: [`${ROOT}tests/support/bare-acp-agent.mjs`],
    env: { BARE_TOKEN: 'made-up-bare-token' },
    modes: { 'read-only': 'careful' },
  }
  const world = await guardedWorld(t, { mode: 'acp-acme', agents: ['gemini'], config: { acpAgents: [acme, bare] } })
  const { gemini } = AGENTS
  const sessionId = await world.session()

  await t.test('it gets cards, approvals and models, and is held by its modes', async () => {
    assert.deepEqual(await world.call(sessionId, gemini.write(`${world.shop}/a.txt`, 'one')), [])
    const asked = await world.call(sessionId, gemini.shell('touch refused'))
    assert.deepEqual([asked.length, existsSync(`${world.shop}/refused`)], [1, false])
    assert.deepEqual(
      world.calls(sessionId).map(({ name, isError }) => [name, isError]),
      [
        ['write', false],
        ['bash', true],
      ],
    )
    assert.ok((await listed(world, 'acp-acme')).includes('gemini-2.5-pro'))
  })

  await t.test('a level that is not mapped is refused', async () => {
    const requests = world.model.turns('gemini').length
    await world.dsh.command(sessionId, '/permission read-only')
    const { error } = await world.ask(sessionId, 'Carefully now')
    assert.deepEqual([error.code, world.model.turns('gemini').length], ['ACP_UNGUARDED', requests])
    await world.dsh.command(sessionId, '/permission danger-full-access')
  })

  await t.test('it resumes after a restart', async () => {
    await world.reopen(sessionId)
    assert.deepEqual(await world.ask(sessionId, 'Again'), COMPLETED)
    const request = world.model.turns('gemini').at(-1)
    assert.deepEqual([count(request, 'Task 1.'), count(request, '<past-transcript>')], [1, 0])
    assert.match((await world.dsh.command(sessionId, '/terminal')).result.text, /ACP_NO_TERMINAL/)
  })

  await t.test('one that can do nothing more says so, and is told the history whenever it starts', async () => {
    const other = await world.dsh.newSession(world.shop, 'acp-bare')
    await world.dsh.command(other, '/permission read-only')
    assert.match((await world.ask(other, 'Careful')).error.message, /refused its mode `careful`/)
    await world.dsh.command(other, '/permission danger-full-access')
    assert.deepEqual(await world.ask(other, 'One'), COMPLETED)
    assert.match(world.said(other).join(), /lacks DSH's tools.*resumes no sessions.*Heard: One$/s)
    const image = { type: 'image', mediaType: 'image/png', data: PIXEL }
    assert.equal((await world.ask(other, [image])).error.code, 'ACP_UNSUPPORTED')

    const { error } = await world.ask(other, 'Give up')
    assert.match(error.message, /exit status: 7; Out of luck with \[REDACTED_ENV:BARE_TOKEN\]/)
    await eventually(() => /2 unknown messages from Bare/.test(world.output))
    assert.deepEqual(await world.ask(other, 'Two'), COMPLETED)
    assert.match(world.said(other).at(-1), /Heard: <past-transcript>.*<user>\nOne\n.*Give up.*Two$/s)
  })

  await t.test('once it has left the configuration, its sessions still open', async () => {
    await world.dsh.stop()
    world.configure(undefined, world.plugins)
    await world.startDsh()
    await world.pick(sessionId, 'dsh')
    assert.deepEqual(await world.ask(sessionId, 'Over to you'), COMPLETED)
  })
})
