// Gangway's extension for pi. It decides nothing: pi's dialogs and one command carry JSON to and from the driver.

const NAME = 'gangway'
const PLANNING =
  'The user has turned on plan mode. Investigate and answer with a plan. Change nothing: they would have to approve each change.'

/**
 * The parts of pi's interface that are used here.
 * @typedef {object} Context
 * @property {AbortSignal} [signal]
 * @property {{ input(title: string, text: string, options: object): Promise<string | undefined>, setStatus(key: string, text: string): void }} ui
 * @property {{ getBranch(): { id: string, message?: { role: string } }[] }} sessionManager
 * @property {(entryId: string, options: object) => Promise<unknown>} fork
 *
 * @typedef {{ toolCallId: string, toolName: string, input: object, content: object[], details: unknown, structuredContent: unknown, systemPrompt: string }} Event
 * @typedef {{ name: string, description: string, parameters: object }} Tool
 * @typedef {{ tools?: Tool[], isPlanning?: boolean, tell?: object[], forkAt?: string }} Instruction
 *
 * @typedef {object} Pi
 * @property {(name: string, handler: (event: Event, ctx: Context) => unknown) => void} on
 * @property {(name: string, command: { description: string, handler(text: string, ctx: Context): Promise<void> }) => void} registerCommand
 * @property {(tool: Tool & { label: string, execute(id: string, input: object, signal: AbortSignal, update: unknown, ctx: Context): Promise<object> }) => void} registerTool
 * @property {(message: object) => void} sendMessage
 * @property {() => Record<string, unknown>} getSettings
 */

/**
 * Undefined if the driver gave no answer.
 * @param {Context} ctx
 * @param {object} request
 * @param {AbortSignal} [signal]
 */
async function ask(ctx, request, signal) {
  const answer = await ctx.ui.input(NAME, JSON.stringify(request), { signal })
  return answer === undefined ? undefined : JSON.parse(answer)
}

/** @type {(ctx: Context, news: object) => void} */
const report = (ctx, news) => ctx.ui.setStatus(NAME, JSON.stringify(news))

/** @param {Pi} pi */
export default function (pi) {
  let isPlanning = false

  pi.on('tool_call', async ({ toolCallId: id, toolName: name, input }, ctx) => {
    const answer = await ask(ctx, { op: 'check', id, name, input }, ctx.signal)
    if (!answer?.isAllowed) return { block: true, reason: answer?.reason ?? 'The call was stopped.' }
  })

  pi.on('tool_result', async ({ content, details, structuredContent }, ctx) => {
    const answer = await ask(ctx, { op: 'redact', result: { content, details, structuredContent } })
    const withheld = { content: [{ type: 'text', text: 'The output was withheld.' }], details: {} }
    return answer ? answer.result : withheld
  })

  pi.on('before_agent_start', ({ systemPrompt }) =>
    isPlanning ? { systemPrompt: `${systemPrompt}\n\n${PLANNING}` } : undefined,
  )

  pi.on('agent_end', (_, ctx) => {
    const response = ctx.sessionManager.getBranch().findLast((entry) => entry.message?.role === 'assistant')
    report(ctx, { lastResponse: response?.id })
  })

  /** @param {Tool} tool */
  const register = (tool) =>
    pi.registerTool({
      ...tool,
      label: tool.name,
      async execute(id, input, signal, _, ctx) {
        const answer = await ask(ctx, { op: 'run', id, name: tool.name, input }, signal)
        if (answer?.isError === false) return { content: answer.content, details: {} }
        throw new Error(answer?.content[0]?.text ?? 'The call was stopped.')
      },
    })

  pi.registerCommand(NAME, {
    description: 'Used by Gangway',
    async handler(text, ctx) {
      /** @type {Instruction} */
      const instruction = JSON.parse(text)
      isPlanning = instruction.isPlanning ?? isPlanning
      if (instruction.tell) pi.sendMessage({ customType: NAME, content: instruction.tell, display: true })
      if (instruction.forkAt) await ctx.fork(instruction.forkAt, { position: 'at' })
      if (instruction.tools) {
        instruction.tools.forEach(register)
        const { defaultProvider, defaultModel, defaultThinkingLevel } = pi.getSettings()
        report(ctx, { settings: { defaultProvider, defaultModel, defaultThinkingLevel } })
      }
    },
  })
}
