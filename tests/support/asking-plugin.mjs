// A DSH plugin that answers in place of the person, for tests that need no page. It appends each approval and
// question to `~/asked.jsonl`, and refuses it unless its text holds the word "welcome".
import { appendFileSync } from 'node:fs'

export function apply(ctx) {
  const isWelcome = (panel, text) => {
    appendFileSync(`${process.env.HOME}/asked.jsonl`, `${JSON.stringify({ panel, text })}\n`)
    return text.includes('welcome')
  }
  const first = { prepend: true }
  ctx.on('approval/request', ({ reason }) => (isWelcome('approval', reason) ? 'allowed-once' : 'rejected'), first)
  ctx.on(
    'user-questions/request',
    ({ questions }) => ({
      answers: questions.map(({ id, question, detail, options }) => ({
        id,
        selected: [options.at(isWelcome('question', `${question}\n${detail}`) ? 0 : -1).label],
      })),
    }),
    first,
  )
}
