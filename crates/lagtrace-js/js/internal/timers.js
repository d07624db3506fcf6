'use strict';
// The methods of timers and immediates. Their state and their queues are in Rust.

const timers = binding('timers');
const immediates = binding('immediates');

const LONGEST_DELAY = 2 ** 31 - 1;

class Timeout {
  ref() {
    if (this instanceof Timeout) timers.setRef(this, true);
    return this;
  }

  unref() {
    if (this instanceof Timeout) timers.setRef(this, false);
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
    return timers.isCleared(this) ? -1 : timers.delayOf(this);
  }

  /** Like `_repeat`, it counts from the next time that the timer is armed. */
  set _idleTimeout(delay) {
    if (delay < 0) timers.clear(this);
    else timers.retime(this, toDelay(delay), timers.repeats(this));
  }

  get _repeat() {
    return timers.repeats(this) ? timers.delayOf(this) : null;
  }

  set _repeat(delay) {
    timers.retime(this, delay ? toDelay(delay) : timers.delayOf(this), Boolean(delay));
  }

  get _onTimeout() {
    return timers.isCleared(this) ? null : timers.callbackOf(this);
  }

  set _onTimeout(callback) {
    if (typeof callback === 'function') timers.setCallback(this, callback);
    else timers.clear(this);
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

/** @param {any} delay */
function toDelay(delay) {
  const ms = delay * 1;
  if (ms > LONGEST_DELAY) {
    const message = `${ms} does not fit into a 32-bit signed integer.\nTimeout duration was set to 1.`;
    process.emitWarning(message, 'TimeoutOverflowWarning');
  }
  return ms >= 1 && ms <= LONGEST_DELAY ? ms : 1;
}

timers.setUp(Timeout.prototype, toDelay);
/** @type {(callback: Function, delay?: number, ...args: unknown[]) => Timeout} */
const setTimeout = timers.setTimeout;
/** @type {typeof setTimeout} */
const setInterval = timers.setInterval;
const setImmediate = immediates.makeSetImmediate(Immediate.prototype);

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

module.exports = { LONGEST_DELAY, clearImmediate, clearInterval, clearTimeout, setImmediate, setInterval, setTimeout };
