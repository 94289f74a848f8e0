// `make run`: DSH Web on the user's own conversations and logins, in a DSH home inside this checkout.
import { execFileSync, spawnSync } from 'node:child_process'
import { delimiter, resolve } from 'node:path'

const home = resolve('.local/home')
const env = { ...process.env, DSH_HOME: home, PATH: resolve('.local/bin') + delimiter + process.env.PATH }
execFileSync(resolve(process.env.CARGO_TARGET_DIR ?? 'target', 'release/gangway'), ['install'], { env })
// DSH's PyPI build cannot open a browser. It prints the address.
process.exitCode = spawnSync('dsh', ['web', '--no-open'], { env, stdio: 'inherit' }).status ?? 1
