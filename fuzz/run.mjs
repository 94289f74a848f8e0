// `make fuzz`: seeds each target's corpus, which is kept in .local/fuzz, and runs the targets in turn.

import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { ClaudeSession, CodexSession, GeminiSession, OpenCodeSession } from '../tests/support/agents.mjs'
import { PiSession } from '../tests/support/pi.mjs'
import { ROOT } from '../tests/support/world.mjs'

const [seconds = '180', ...only] = process.argv.slice(2)
const sample = (Agent, world) =>
  new Agent(world, '/shop').user('One').shell('ls', 'a').assistant('Done').turn('Two', 'Done')

function fileOf(Agent) {
  let last
  sample(Agent, { write: (_, text) => (last = text) }).save()
  return last
}

const frames = sample(ClaudeSession).records.concat({ type: 'result', subtype: 'success' })
const SEEDS = {
  claude: fileOf(ClaudeSession),
  codex: fileOf(CodexSession),
  gemini: fileOf(GeminiSession),
  opencode: sample(OpenCodeSession)
    .records.map((it) => [it.role, JSON.stringify(it), JSON.stringify(it.part)].join('\t'))
    .join('\n'),
  pi: fileOf(PiSession),
  frames: frames.map((frame) => JSON.stringify(frame)).join('\n'),
}

for (const name of only.length ? only : Object.keys(SEEDS)) {
  const corpus = join(ROOT, '.local/fuzz', name)
  mkdirSync(corpus, { recursive: true })
  writeFileSync(join(corpus, 'seed'), SEEDS[name])
  const env = {
    ...process.env,
    STORE: name,
    PATH: join(ROOT, '.local/bin') + delimiter + process.env.PATH,
    CARGO_PROFILE_RELEASE_LTO: 'off',
  }
  // No sanitizer, so that stable Rust will do. Overflow checks stay on.
  const target = ['--sanitizer=none', name === 'frames' ? name : 'store', corpus]
  const limits = [`-max_total_time=${seconds}`, '-max_len=16384', '-timeout=10']
  execFileSync('cargo', ['fuzz', 'run', ...target, '--', ...limits], { cwd: ROOT, env, stdio: 'inherit' })
}
