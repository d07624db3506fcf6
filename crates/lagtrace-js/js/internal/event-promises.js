'use strict';
// `events.once` and `events.on`: events as promises and as async iterators.

const { whenAborted } = require('./abort');
const { abortError, invalidArgType } = require('./errors');
const { validateAbortSignal, validateFunction, validateInteger } = require('./validators');

/** The listeners of one wait, on emitters and on event targets, to be removed together. */
class Subscriptions {
  /** @type {(() => void)[]} */
  #removals = [];

  /**
   * @param {any} source
   * @param {string | symbol} name
   * @param {(...args: any[]) => void} listener
   */
  add(source, name, listener) {
    const [attach, detach] = source?.on ? ['on', 'removeListener'] : ['addEventListener', 'removeEventListener'];
    if (typeof source?.[attach] !== 'function') throw invalidArgType('emitter', 'EventEmitter', source);
    source[attach](name, listener);
    this.#removals.push(() => source[detach](name, listener));
  }

  /**
   * Also subscribes to the two ways in which a wait for `name` can fail.
   * @param {any} source
   * @param {string | symbol} name
   * @param {any} signal
   * @param {(error: unknown) => void} fail
   */
  addFailures(source, name, signal, fail) {
    if (name !== 'error' && source.on) this.add(source, 'error', fail);
    if (signal) this.#removals.push(whenAborted(signal, () => fail(abortError(signal))));
  }

  clear() {
    for (const remove of this.#removals.splice(0)) remove();
  }
}

/** @param {any} options */
function liveSignal(options) {
  const signal = options?.signal;
  validateAbortSignal(signal, 'options.signal');
  if (signal?.aborted) throw abortError(signal);
  return signal;
}

/**
 * @param {any} source
 * @param {string | symbol} name
 * @returns {Promise<any[]>}
 */
async function once(source, name, options = {}) {
  const signal = liveSignal(options);
  const subscriptions = new Subscriptions();
  return new Promise((resolve, reject) => {
    subscriptions.add(source, name, (...args) => {
      subscriptions.clear();
      resolve(args);
    });
    subscriptions.addFailures(source, name, signal, (error) => {
      subscriptions.clear();
      reject(error);
    });
  });
}

/**
 * @param {any} source
 * @param {string | symbol} name
 * @param {{ signal?: unknown, close?: string[], highWaterMark?: number, lowWaterMark?: number }} options
 * @returns {AsyncIterableIterator<any[]>}
 */
function on(source, name, options = {}) {
  const signal = liveSignal(options);
  const { highWaterMark = Number.MAX_SAFE_INTEGER, lowWaterMark = 1 } = options;
  validateInteger(highWaterMark, 'options.highWaterMark', 1);
  validateInteger(lowWaterMark, 'options.lowWaterMark', 1);
  const subscriptions = new Subscriptions();
  /** @type {(() => Promise<any>)[]} */
  const unread = [];
  /** @type {((result: any) => void)[]} */
  const readers = [];
  let open = true;
  let paused = false;

  /** @param {() => Promise<any>} result made on demand, so that an unread failure is no unhandled rejection */
  const deliver = (result) => (readers.length > 0 ? readers.shift()?.(result()) : unread.push(result));
  const close = async () => {
    open = false;
    subscriptions.clear();
    const done = /** @type {const} */ ({ value: undefined, done: true });
    for (const resolve of readers.splice(0)) resolve(done);
    return done;
  };
  /** @param {unknown} error */
  const fail = (error) => {
    deliver(() => Promise.reject(error));
    close();
  };

  subscriptions.add(source, name, (...value) => {
    if (readers.length > 0) readers.shift()?.({ value, done: false });
    else unread.push(async () => ({ value, done: false }));
    if (paused || unread.length <= highWaterMark) return;
    paused = true;
    source.pause();
  });
  subscriptions.addFailures(source, name, signal, fail);
  for (const event of options.close ?? []) subscriptions.add(source, event, close);

  return {
    next() {
      const result = unread.shift()?.();
      if (paused && unread.length < lowWaterMark) {
        paused = false;
        source.resume();
      }
      return result ?? (open ? new Promise((resolve) => readers.push(resolve)) : close());
    },
    return: close,
    /** @type {(error: unknown) => any} */
    throw(error) {
      if (!(error instanceof Error)) throw invalidArgType('EventEmitter.AsyncIterator', 'Error', error);
      fail(error);
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

/**
 * @param {any} signal
 * @param {() => void} listener
 */
function addAbortListener(signal, listener) {
  validateAbortSignal(signal ?? null, 'signal');
  validateFunction(listener, 'listener');
  if (signal.aborted) queueMicrotask(listener);
  return { [Symbol.dispose]: whenAborted(signal, listener) };
}

module.exports = { addAbortListener, on, once };
