// What a program does with the JavaScript SDK of the code interpreter. test_interpreter.py runs it.
import assert from 'node:assert/strict'
import { Sandbox } from '@e2b/code-interpreter'

const box = await Sandbox.create()
assert.equal((await box.runCode('6 * 7')).text, '42')
assert.equal((await box.runCode('nothing')).error.name, 'NameError')
console.log('done')
