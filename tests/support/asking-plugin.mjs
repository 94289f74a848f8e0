// A DSH plugin that answers in place of the person, for tests that need no page. It appends each approval and
// question to `~/asked.jsonl`, and refuses it unless its text holds the word "welcome".
// If there is a `~/remark.json`, it first sends that for an approval, as Gangway's panel would.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs'

async function remarkOn(view) {
  const file = `${process.env.HOME}/remark.json`
  writeFileSync(`${process.env.HOME}/view.json`, view)
  if (!existsSync(file)) return
  const { origin, cookie, remark } = JSON.parse(readFileSync(file))
  const [headers, body] = [
    { cookie, 'content-type': 'application/json' },
    JSON.stringify({ id: JSON.parse(view).id, ...remark }),
  ]
  await fetch(`${origin}/session-agent/approval`, { method: 'POST', headers, body })
}

export function apply(ctx) {
  const isWelcome = (panel, text) => {
    appendFileSync(`${process.env.HOME}/asked.jsonl`, `${JSON.stringify({ panel, text })}\n`)
    return text.includes('welcome')
  }
  const first = { prepend: true }
  ctx.on(
    'approval/request',
    async ({ reason, displayReason }) => {
      if (displayReason?.['x-gangway']) await remarkOn(displayReason['x-gangway'])
      return isWelcome('approval', reason) ? 'allowed-once' : 'rejected'
    },
    first,
  )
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
