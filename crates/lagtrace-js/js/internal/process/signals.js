'use strict';

const { emitFromLoop } = require('../lifecycle');
const { codedError, invalidArgType } = require('../errors');
const { socketError } = require('../system-error');

const native = binding('process');

/** @type {Map<unknown, number>} */
const numbers = new Map(native.signalNames().flatMap((name, index) => (name ? [[name, index + 1]] : [])));

/** @param {string} event */
function listen(event) {
  const signal = numbers.get(event);
  if (signal === undefined) return;
  const status = native.listen(signal, () => emitFromLoop('signal', event, event, signal));
  if (status < 0) throw socketError(status, 'uv_signal_start');
}

/** @param {string} event */
function release(event) {
  const signal = numbers.get(event);
  if (signal !== undefined && process.listenerCount(event) === 0) native.listen(signal);
}

/** @type {(pid: number, signal?: string | number) => true} */
function kill(pid, signal) {
  if (pid === null || Number(pid) !== (pid | 0)) throw invalidArgType('pid', 'number', pid);
  const number = Number.isInteger(signal) ? Number(signal) : numbers.get(signal || 'SIGTERM');
  if (number === undefined) throw codedError(TypeError, 'ERR_UNKNOWN_SIGNAL', `Unknown signal: ${signal}`);
  const status = native.kill(Number(pid), number);
  if (status < 0) throw socketError(status, 'kill');
  return true;
}

module.exports = { kill, listen, release };
