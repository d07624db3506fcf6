'use strict';
// The methods of timers and immediates. Their state and their queues are in Rust.

const { defineLazily } = require('./internal/lazy');

const timers = binding('timers');
const immediates = binding('immediates');

const LONGEST_DELAY = 2 ** 31 - 1;

class Timeout {
  ref() {
    timers.setRef(this, true);
    return this;
  }

  unref() {
    timers.setRef(this, false);
    return this;
  }

  hasRef() {
    return timers.hasRef(this);
  }

  refresh() {
    timers.refresh(this);
    return this;
  }

  close() {
    timers.clear(this);
    return this;
  }

  [Symbol.dispose]() {
    timers.clear(this);
  }

  [Symbol.toPrimitive]() {
    return timers.idOf(this);
  }

  get _destroyed() {
    return !timers.isLive(this);
  }

  get _idleTimeout() {
    return timers.delayOf(this);
  }
}

class Immediate {
  ref() {
    immediates.setRef(this, true);
    return this;
  }

  unref() {
    immediates.setRef(this, false);
    return this;
  }

  hasRef() {
    return immediates.isQueued(this) && immediates.hasRef(this);
  }

  [Symbol.dispose]() {
    immediates.clear(this);
  }

  get _destroyed() {
    return !immediates.isQueued(this);
  }
}

timers.usePrototype(Timeout.prototype);
const setImmediate = immediates.makeSetImmediate(Immediate.prototype);

/** @type {(callback: Function, delay: any, repeats: boolean, args: unknown[]) => Timeout} */
function start(callback, delay, repeats, args) {
  if (typeof callback !== 'function') require('./internal/errors').validateFunction(callback, 'callback');
  const ms = delay * 1;
  if (ms > LONGEST_DELAY) {
    const message = `${ms} does not fit into a 32-bit signed integer.\nTimeout duration was set to 1.`;
    process.emitWarning(message, 'TimeoutOverflowWarning');
  }
  return timers.start(callback, ms >= 1 && ms <= LONGEST_DELAY ? ms : 1, repeats, args);
}

/** @type {(callback: Function, delay?: number, ...args: unknown[]) => Timeout} */
function setTimeout(callback, delay, ...args) {
  return start(callback, delay, false, args);
}

/** @type {(callback: Function, delay?: number, ...args: unknown[]) => Timeout} */
function setInterval(callback, delay, ...args) {
  return start(callback, delay, true, args);
}

/** @param {unknown} timer a timer, or the number that it converts to */
function clearTimeout(timer) {
  const id = typeof timer === 'number' || typeof timer === 'string' ? Number(timer) : NaN;
  const found = id === id >>> 0 ? timers.withId(id) : timer;
  if (found instanceof Timeout) timers.clear(found);
}

/** @param {unknown} timer */
function clearInterval(timer) {
  clearTimeout(timer);
}

/** @param {unknown} immediate */
function clearImmediate(immediate) {
  if (immediate instanceof Immediate) immediates.clear(immediate);
}

const promises = () => require('./timers/promises');
const promisified = Symbol.for('nodejs.util.promisify.custom');
Object.defineProperty(setTimeout, promisified, { enumerable: true, get: () => promises().setTimeout });
Object.defineProperty(setImmediate, promisified, { enumerable: true, get: () => promises().setImmediate });

module.exports = defineLazily(
  { setTimeout, clearTimeout, setImmediate, clearImmediate, setInterval, clearInterval },
  { promises },
);
