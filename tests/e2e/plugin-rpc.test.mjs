// The plugin's end of the wire, on streams in memory.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { PassThrough } from 'node:stream'
import { test } from 'node:test'
import { Peer } from '../support/plugin-peer.mjs'

test('a listener that throws fails its own call and cancels it, and nothing else', async () => {
  const [input, output] = [new PassThrough(), new PassThrough()]
  const peer = new Peer(input, output, {})
  const calls = [peer.call('a', {}, { onItem: () => assert.fail('broken listener') }), peer.call('b', {})]
  output.read()
  input.write('{"method":"$/item","params":{"id":0,"item":1}}\n{"id":1,"result":"fine"}\n')
  await assert.rejects(calls[0], /broken listener/)
  assert.deepEqual([await calls[1], JSON.parse(output.read()).method], ['fine', '$/cancel'])
})

test('a line that cannot be read is reported, and not thrown into DSH', async () => {
  const input = new PassThrough()
  new Peer(input, new PassThrough(), {}, () => input.emit('broken'))
  const broken = once(input, 'broken')
  input.write('{"id":0,"resu\n')
  assert.deepEqual(await broken, [])
})
