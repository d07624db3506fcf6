'use strict';

const errors = require('../internal/errors');
const validators = require('../internal/validators');
const timers = require('../internal/timers');

/** @typedef {{ signal?: AbortSignal, ref?: boolean }} Options */
/** @typedef {{ unref(): unknown, [Symbol.dispose](): void }} Handle */

/** @type {(options: Options, delay?: unknown) => Options} */
function checked(options, delay) {
  if (delay !== undefined) validators.validateNumber(delay, 'delay');
  validators.validateObject(options, 'options');
  const { signal, ref = true } = options;
  validators.validateAbortSignal(signal, 'options.signal');
  validators.validateBoolean(ref, 'options.ref');
  if (signal?.aborted) throw errors.abortError(signal);
  return { signal, ref };
}

/** @type {(schedule: (resolve: Function) => Handle, options: Options, delay?: unknown) => Promise<unknown>} */
function wait(schedule, options, delay) {
  let stopListening;
  const promise = new Promise((resolve, reject) => {
    const { signal, ref } = checked(options, delay);
    const handle = schedule(resolve);
    if (!ref) handle.unref();
    if (signal === undefined) return;
    const abort = () => {
      handle[Symbol.dispose]();
      reject(errors.abortError(signal));
    };
    stopListening = require('../internal/abort').whenAborted(signal, abort);
  });
  return stopListening ? promise.finally(stopListening) : promise;
}

/** @type {(delay?: number, value?: unknown, options?: Options) => Promise<unknown>} */
const setTimeout = (delay, value, options = {}) =>
  wait((resolve) => timers.setTimeout(resolve, delay, value), options, delay);

/** @type {(value?: unknown, options?: Options) => Promise<unknown>} */
const setImmediate = (value, options = {}) => wait((resolve) => timers.setImmediate(resolve, value), options);

/**
 * Beats that come while the consumer is busy are kept, and yielded even after an abort.
 * @param {number} [delay]
 * @param {unknown} [value]
 * @param {Options} [options]
 */
async function* setInterval(delay, value, options = {}) {
  const { signal, ref } = checked(options, delay);
  let beats = 0;
  let wake = () => {};
  const interval = timers.setInterval(() => {
    beats++;
    wake();
  }, delay);
  if (!ref) interval.unref();
  const stopListening =
    signal &&
    require('../internal/abort').whenAborted(signal, () => {
      interval.close();
      wake();
    });
  try {
    while (!signal?.aborted) {
      if (beats === 0) await new Promise((resolve) => (wake = () => resolve(undefined)));
      for (; beats > 0; beats--) yield value;
    }
    throw errors.abortError(signal);
  } finally {
    interval.close();
    stopListening?.();
  }
}

class Scheduler {
  constructor() {
    throw errors.codedError(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
  }

  yield() {
    checkScheduler(this);
    return setImmediate();
  }

  /** @type {(delay: number, options?: Options) => Promise<unknown>} */
  wait(delay, options) {
    checkScheduler(this);
    return setTimeout(delay, undefined, { signal: options?.signal });
  }
}

/** @type {Scheduler} */
const scheduler = Object.create(Scheduler.prototype);

/** @param {unknown} receiver */
function checkScheduler(receiver) {
  if (receiver === scheduler) return;
  throw errors.codedError(TypeError, 'ERR_INVALID_THIS', 'Value of "this" must be of type Scheduler');
}

module.exports = { setTimeout, setImmediate, setInterval, scheduler };
