// What a program does with E2B's JavaScript SDK. test_guest_side.py runs it.
import assert from 'node:assert/strict'
import { CommandExitError, FileNotFoundError, Sandbox } from 'e2b'

const box = await Sandbox.create({ metadata: { 'a b': 'c&d' }, envs: { A: 'a' } })
assert.equal((await box.commands.run('echo $A $(whoami)')).stdout, 'a user\n')
await assert.rejects(box.commands.run('exit 3'), (error) => error instanceof CommandExitError && error.exitCode === 3)

await box.files.write([{ path: 'dir/ü "one"', data: 'one' }, { path: 'dir/two', data: new Uint8Array([0, 255]).buffer }])
assert.deepEqual([...(await box.files.read('dir/two', { format: 'bytes' }))], [0, 255])
assert.equal((await box.files.list('dir')).length, 2)
await assert.rejects(box.files.read('none'), FileNotFoundError)
assert.equal((await fetch(await box.downloadUrl('dir/two'))).status, 200)

const change = Promise.withResolvers()
const watch = await box.files.watchDir('dir', change.resolve)
await box.files.write('dir/three', '')
assert.equal((await change.promise).name, 'three')
await watch.stop()

let shown = ''
const terminal = await box.pty.create({ cols: 91, rows: 24, onData: (bytes) => void (shown += Buffer.from(bytes)) })
await box.pty.sendInput(terminal.pid, Buffer.from('stty size; exit\n'))
await terminal.wait()
assert.match(shown, /24 91/)

await box.pause()
assert.equal(await box.isRunning(), false)
const [listed] = await Sandbox.list({ query: { metadata: { 'a b': 'c&d' } } }).nextItems()
assert.deepEqual([listed.sandboxId, listed.state], [box.sandboxId, 'paused'])
const [child] = await (await Sandbox.connect(box.sandboxId)).fork()
assert.equal(await child.files.exists('dir/three'), true)
const doomed = await child.commands.run('sleep 1000', { background: true })
await child.kill()
await assert.rejects(doomed.wait(), /was killed/)

console.log('done')
