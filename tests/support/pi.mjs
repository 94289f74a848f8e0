// Writes conversations as pi stores them (format 3).
import { randomUUID } from 'node:crypto'

/** A 1x1 PNG. */
export const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='

const blocks = (content) => content.map((block) => (typeof block === 'string' ? { type: 'text', text: block } : block))

export class PiSession {
  #records = []

  constructor(world, cwd, startedAt = Date.now() - 3_600_000, id = randomUUID()) {
    this.id = id
    this.world = world
    this.time = startedAt
    this.header = { type: 'session', version: 3, id: this.id, timestamp: new Date(startedAt).toISOString(), cwd }
    this.key = `pi:${this.id}`
    this.leaf = null
  }

  add(record) {
    this.time += 1000
    const id = `r${this.#records.length}`
    this.#records.push({ id, parentId: this.leaf, timestamp: new Date(this.time).toISOString(), ...record })
    this.leaf = id
    return this
  }

  user(...content) {
    return this.add({ type: 'message', message: { role: 'user', content: blocks(content) } })
  }

  assistant(...content) {
    const usage = { input: 100, output: 20, cacheRead: 0, cacheWrite: 0 }
    const stopReason = content.some((block) => block.type === 'toolCall') ? 'toolUse' : 'stop'
    const message = {
      role: 'assistant',
      content: blocks(content),
      provider: 'scripted',
      model: 'pi-model',
      usage,
      stopReason,
    }
    return this.add({ type: 'message', message })
  }

  /** A response with one call, and its result. */
  tool(name, input, ...output) {
    const id = `call_${this.#records.length}`
    this.assistant({ type: 'toolCall', id, name, arguments: input })
    const message = { role: 'toolResult', toolCallId: id, toolName: name, content: blocks(output), isError: false }
    return this.add({ type: 'message', message })
  }

  shell(command, output) {
    return this.tool('bash', { command }, output)
  }

  turn(prompt, answer) {
    return this.user(prompt).assistant(answer)
  }

  /** The next record starts a sibling of whatever followed this one. */
  rewindTo(leaf) {
    this.leaf = leaf
    return this
  }

  save() {
    const text = [this.header, ...this.#records].map((record) => `${JSON.stringify(record)}\n`).join('')
    this.path = this.world.write(`.pi/agent/sessions/--project--/start_${this.id}.jsonl`, text)
    return this
  }
}
