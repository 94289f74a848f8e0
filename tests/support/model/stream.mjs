// What the writers of all APIs share.
import { randomUUID } from 'node:crypto'

export const id = (prefix) => `${prefix}_${randomUUID().replaceAll('-', '').slice(0, 24)}`

export const pieces = (text = '') => text.match(/.{1,12}/gsu) ?? []

/** Starts a reply of server-sent events, and returns the function that sends one. */
export function events(response) {
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  return (data) => response.write(`${data.type ? `event: ${data.type}\n` : ''}data: ${JSON.stringify(data)}\n\n`)
}

export const text = (text) => ({ type: 'text', text })

/** Adds blocks to a list of messages, to the last one if that is the assistant's too. */
export function add(messages, role, content) {
  if (role === 'assistant' && messages.at(-1)?.role === role) messages.at(-1).content.push(...content)
  else messages.push({ role, content })
}
