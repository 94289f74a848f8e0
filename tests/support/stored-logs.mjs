// DSH's logs on disk. Tests poll them, so only what was appended since the last look is decoded.
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { decompress } from 'fzstd'

export class StoredLogs {
  #root
  #paths = new Map()
  #decoded = new Map()

  constructor(root) {
    this.#root = root
  }

  /** The file of each session that has a log, by id. */
  paths() {
    mkdirSync(this.#root, { recursive: true })
    const files = readdirSync(this.#root, { recursive: true }).filter((path) => path.endsWith('session.v4.jsonl.zstd'))
    this.#paths = new Map(files.map((path) => [basename(dirname(path)), join(this.#root, path)]))
    return this.#paths
  }

  events(sessionId) {
    if (!existsSync(this.#paths.get(sessionId))) this.paths()
    const bytes = readFileSync(this.#paths.get(sessionId))
    let known = this.#decoded.get(sessionId)
    if (!known?.bytes.equals(bytes.subarray(0, known.bytes.length))) known = { bytes: Buffer.alloc(0), records: [] }
    // DSH appends whole frames of whole lines. One that is half written throws here, and is read again next time.
    const added = bytes.subarray(known.bytes.length)
    const lines = added.length ? Buffer.from(decompress(added)).toString().trimEnd().split('\n') : []
    const records = known.records.concat(lines.map((line) => JSON.parse(line)))
    this.#decoded.set(sessionId, { bytes, records })
    return records.slice(1)
  }
}
