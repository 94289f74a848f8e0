// A DSH plugin that delays the registration of Claude Code's mode, as a busy machine would.
import { setTimeout as sleep } from 'node:timers/promises'

export const inject = ['agentPresets']

export function apply({ agentPresets }) {
  const registry = Object.getPrototypeOf(agentPresets)
  const { register } = registry
  registry.register = async function (preset) {
    if (preset.id === 'claude-code') await sleep(1500)
    return register.call(this, preset)
  }
}
