// Finds the engine's executable, wherever this package's way of installing has put it.

import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, isAbsolute, join } from 'node:path'
import { fileURLToPath } from 'node:url'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const PLATFORM = `${process.platform}-${process.arch}`
const NAME = process.platform === 'win32' ? 'gangway.exe' : 'gangway'
const BUILD = "run `cargo install --locked --path .` in a clone of Gangway's repository, then `gangway install`"

/** @type {string} */
export const VERSION = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version

/** If there is no executable, throws an error that says how to install one. */
export function findExecutable() {
  const bin = join(ROOT, 'bin')
  const cargo = join(process.env.CARGO_HOME ?? join(homedir(), '.cargo'), 'bin')
  // `gangway install` and a release's package bring their own. The bare repository does not.
  const folders = existsSync(bin) ? [bin, join(bin, PLATFORM)] : [...(process.env.PATH ?? '').split(delimiter), cargo]
  const found = folders
    .filter(isAbsolute)
    .map((folder) => join(folder, NAME))
    .find(existsSync)
  if (found) return found
  if (!existsSync(bin)) throw new Error(`Gangway's executable is not installed. To fix it, ${BUILD}, and restart DSH.`)
  throw new Error(
    `This Gangway package is for ${readdirSync(bin).join(', ')}, and this machine is ${PLATFORM}. ` +
      `Add dsh-gangway-${VERSION}-${PLATFORM}.tgz in its place, or ${BUILD}.`,
  )
}
