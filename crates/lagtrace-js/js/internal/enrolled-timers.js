'use strict';
// The deprecated functions of `timers` that make a timer of any object with `_idleTimeout` and `_onTimeout`.

const { LONGEST_DELAY, clearTimeout, setTimeout } = require('./timers');
const { deprecate } = require('../util');
const { outOfRange } = require('./errors');
const { validateNumber } = require('./validators');

/** @type {WeakMap<object, unknown>} */
const standIns = new WeakMap();

/** @param {any} item */
function unenroll(item) {
  clearTimeout(standIns.get(item));
  item._idleTimeout = -1;
}

/** @type {(item: any, ms: number) => void} */
function enroll(item, ms) {
  validateNumber(ms, 'msecs');
  if (ms < 0 || !Number.isFinite(ms)) throw outOfRange('msecs', 'a non-negative finite number', ms);
  if (ms > LONGEST_DELAY) {
    const outcome = `Timer duration was truncated to ${LONGEST_DELAY}.`;
    process.emitWarning(`${ms} does not fit into a 32-bit signed integer.\n${outcome}`, 'TimeoutOverflowWarning');
  }
  clearTimeout(standIns.get(item));
  item._idleTimeout = Math.min(ms, LONGEST_DELAY);
}

/** @type {(isReferenced: boolean) => (item: any) => void} */
const activation = (isReferenced) => (item) => {
  if (!(item._idleTimeout >= 0)) return;
  clearTimeout(standIns.get(item));
  const isTimer = typeof item.refresh === 'function' && '_repeat' in item;
  const timer = isTimer ? item.refresh() : setTimeout(() => item._onTimeout?.(), item._idleTimeout);
  if (!isTimer) standIns.set(item, timer);
  if (isReferenced) timer.ref();
  else timer.unref();
};

/** @type {(original: Function, name: string, successor: string, code: string) => Function} */
const retired = (original, name, successor, code) =>
  deprecate(original, `timers.${name}() is deprecated. Please use ${successor} instead.`, code);

module.exports = {
  enroll: retired(enroll, 'enroll', 'setTimeout', 'DEP0095'),
  unenroll: retired(unenroll, 'unenroll', 'clearTimeout', 'DEP0096'),
  active: retired(activation(true), 'active', 'timeout.refresh()', 'DEP0126'),
  unrefActive: retired(activation(false), '_unrefActive', 'timeout.refresh()', 'DEP0127'),
};
