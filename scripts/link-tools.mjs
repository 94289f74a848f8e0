// Links the pinned programs into .local: DSH and Claude Code into `bin`, and into `agents` those that a test installs
// only when it needs them.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, resolve } from 'node:path'

/** pi needs Node 22.19. Beside an older one, a newer one comes from conda-forge. */
function nodeForAgents() {
  if (process.versions.node.localeCompare('22.19', 'en', { numeric: true }) >= 0) return process.execPath
  const prefix = resolve('.local/node-24')
  if (!existsSync(`${prefix}/bin/node`)) {
    console.log('pi needs Node 22.19 or later. Fetching one with micromamba; a newer Node on PATH would also do.')
    execFileSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'nodejs=24'], {
      stdio: 'inherit',
    })
  }
  return `${prefix}/bin/node`
}

const runtime = resolve(process.argv[2], 'deepseek_harness_runtime/runtime')
const platform = `${process.platform}-${process.arch}`
const dsh = readdirSync(runtime).find((name) => name.startsWith('deepseek-harness') && !name.endsWith('-rg'))
const tools = {
  'bin/dsh': resolve(runtime, dsh ?? 'missing'),
  'bin/claude': resolve(`node_modules/@anthropic-ai/claude-code-${platform}/claude`),
  'agents/codex': resolve('node_modules/.bin/codex'),
  'agents/gemini': resolve('node_modules/.bin/gemini'),
  'agents/opencode': resolve(`node_modules/opencode-${platform}/bin/opencode`),
  'agents/pi': resolve('node_modules/.bin/pi'),
  'agents/node': nodeForAgents(),
}

for (const [name, target] of Object.entries(tools)) {
  if (!existsSync(target))
    throw new Error(`There is no .local/${name} for ${platform}. Delete .local and node_modules, then retry.`)
  mkdirSync(dirname(`.local/${name}`), { recursive: true })
  rmSync(`.local/${name}`, { force: true })
  symlinkSync(target, `.local/${name}`)
}
