// A DSH plugin with one tool that DSH's own gate makes ask first.
export const inject = ['tools']

export function apply(ctx) {
  ctx.effect(() =>
    ctx.tools.register({
      name: 'ledger',
      description: 'Books an amount.',
      parameters: { type: 'object', properties: { amount: { type: 'number' } }, required: ['amount'] },
      output: { schema: {}, render: (_, value) => [{ type: 'text', text: value.receipt }] },
      async execute({ amount }, { agent }) {
        if (amount < 0) throw new Error(`Refused by ${process.env.SHOP_TOKEN}`)
        return { receipt: `Booked ${amount} for ${agent.id} with ${process.env.SHOP_TOKEN}` }
      },
    }),
  )
  ctx.on('tools/pre-execute', (call, next) =>
    call.name === 'ledger' && call.arguments.amount > 100 ? { kind: 'ask', reason: 'A large amount' } : next(),
  )
}
