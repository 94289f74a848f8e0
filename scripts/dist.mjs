// `make dist`: the plugin as an npm package with this machine's executable inside.
// Usage: node scripts/dist.mjs EXECUTABLE OUTPUT_FOLDER

import { execSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

const [executable, output] = process.argv.slice(2)
const root = fileURLToPath(new URL('..', import.meta.url))
const platform = `${process.platform}-${process.arch}`
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
const stage = mkdtempSync(join(tmpdir(), 'gangway-dist-'))

for (const name of ['plugin', 'LICENSE', 'README.md']) cpSync(join(root, name), join(stage, name), { recursive: true })
cpSync(executable, join(stage, 'bin', platform, basename(executable)))
writeFileSync(join(stage, 'package.json'), JSON.stringify({ ...manifest, devDependencies: undefined }, null, 2))
// Not pnpm, which drops the executable's run bit.
const packed = execSync('npm pack --silent', { cwd: stage, encoding: 'utf8' }).trim()
const path = resolve(output, `${manifest.name}-${manifest.version}-${platform}.tgz`)
mkdirSync(output, { recursive: true })
// The install command names the package by a wildcard, which an earlier version's file would match too.
for (const name of readdirSync(output))
  if (name.startsWith(`${manifest.name}-`) && name.endsWith(`-${platform}.tgz`)) rmSync(join(output, name))
cpSync(join(stage, packed), path)
rmSync(stage, { recursive: true })
console.log(path)
