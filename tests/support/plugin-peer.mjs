// The plugin's own end of the wire. It runs in DSH's Node, which is newer than the oldest that may run the tests.
export { Peer } from '../../plugin/host/rpc.js'

Promise.withResolvers ??= () => {
  const resolvers = {}
  resolvers.promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }))
  return resolvers
}
