// Links the pinned `dsh` and `claude` into .local/bin. Both are native executables inside their packages.
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs'
import { resolve } from 'node:path'

const runtime = resolve(process.argv[2], 'deepseek_harness_runtime/runtime')
const platform = `${process.platform}-${process.arch}`
const dsh = readdirSync(runtime).find((name) => name.startsWith('deepseek-harness') && !name.endsWith('-rg'))
const tools = {
  dsh: resolve(runtime, dsh ?? 'missing'),
  claude: resolve(`node_modules/@anthropic-ai/claude-code-${platform}/claude`),
}

mkdirSync('.local/bin', { recursive: true })
for (const [name, target] of Object.entries(tools)) {
  if (!existsSync(target))
    throw new Error(`There is no ${name} for ${platform}. Delete .local and node_modules, then retry.`)
  rmSync(`.local/bin/${name}`, { force: true })
  symlinkSync(target, `.local/bin/${name}`)
}
