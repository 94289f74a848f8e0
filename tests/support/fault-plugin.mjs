// A DSH plugin that kills DSH or the engine at the point of an import that `~/fault.json` names, once.

import { existsSync, readFileSync, rmSync } from 'node:fs'

export const inject = ['sessionPersistence', 'workspaceRegistry']

const FILE = `${process.env.HOME}/fault.json`

function reach(point) {
  const fault = existsSync(FILE) && JSON.parse(readFileSync(FILE, 'utf8'))
  if (!fault || fault.point !== point) return
  rmSync(FILE)
  process.kill(fault.pid, 'SIGKILL')
  throw new Error('killed')
}

function before(object, method, hook) {
  const original = object[method]
  object[method] = function (...args) {
    hook(...args)
    return original.apply(this, args)
  }
}

export function apply(ctx) {
  const [store, registry] = [ctx.sessionPersistence, ctx.workspaceRegistry].map(Object.getPrototypeOf)
  const { create } = store
  store.create = async function (...args) {
    reach('reserved')
    const [handle, points] = [await create.apply(this, args), ['', 'session-created']]
    before(handle, 'append', () => reach(points.shift()))
    return handle
  }
  let isAttaching = false
  before(registry, 'create', () => {
    reach('hydrated')
    isAttaching = existsSync(FILE)
  })
  before(registry, 'list', () => {
    if (!isAttaching) return
    isAttaching = false
    reach('attached')
  })
}
