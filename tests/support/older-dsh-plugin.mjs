// A DSH plugin that takes away the method by which a started session changes its mode.

export const inject = ['agentPresets']

export function apply(ctx) {
  Object.getPrototypeOf(ctx.agentPresets).recompose = undefined
}
