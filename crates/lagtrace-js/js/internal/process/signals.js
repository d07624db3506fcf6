'use strict';

const { emitFromLoop } = require('../lifecycle');
const { codedError, invalidArgType } = require('../errors');
const { socketError } = require('../system-error');

const native = binding('process');

const MORE_ON_LINUX = { SIGSTKFLT: 16, SIGIO: 29, SIGPOLL: 29, SIGPWR: 30 };

/** @type {Record<string, number>} */
const numbers = Object.assign(
  Object.create(null),
  Object.fromEntries(native.signalNames().flatMap((name, index) => (name ? [[name, index + 1]] : []))),
  { SIGIOT: 6 },
  process.platform === 'linux' && MORE_ON_LINUX,
);

/** @param {number} signal */
const namesOf = (signal) => Object.keys(numbers).filter((name) => numbers[name] === signal);

/** @param {string} event */
function listen(event) {
  const signal = numbers[event];
  if (signal === undefined) return;
  const emit = () => namesOf(signal).forEach((name) => emitFromLoop('signal', name, name, signal));
  const status = native.listen(signal, emit);
  if (status < 0) throw socketError(status, 'uv_signal_start');
}

/** @param {string} event */
function release(event) {
  const signal = numbers[event];
  if (signal !== undefined && namesOf(signal).every((name) => process.listenerCount(name) === 0)) native.listen(signal);
}

/** @type {(pid: number, signal?: string | number) => true} */
function kill(pid, signal) {
  if (pid === null || Number(pid) !== (pid | 0)) throw invalidArgType('pid', 'number', pid);
  const number = Number.isInteger(signal) ? Number(signal) : numbers[signal || 'SIGTERM'];
  if (number === undefined) throw codedError(TypeError, 'ERR_UNKNOWN_SIGNAL', `Unknown signal: ${signal}`);
  const status = process._kill(Number(pid), number);
  if (status < 0) throw socketError(status, 'kill');
  return true;
}

module.exports = { kill, listen, numbers, release };
