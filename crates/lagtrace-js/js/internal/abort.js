'use strict';

const { codedError, invalidArgType } = require('./errors');
const { validateInteger } = require('./validators');
const { Event, EventTarget, stateOf, unstoppable } = require('./event-target');

/** @typedef {{ aborted: boolean, reason: unknown, onabort: any, dependents: AbortSignal[] }} State */

/** @type {WeakMap<AbortSignal, State>} */
const states = new WeakMap();
const internally = Symbol('internally');
const inspectCustom = Symbol.for('nodejs.util.inspect.custom');

/** @param {unknown} signal */
const stateOfSignal = (signal) => stateOf(states, signal, 'AbortSignal');

const defaultReason = () => new DOMException('This operation was aborted', 'AbortError');

/** @type {(signal: AbortSignal, reason: unknown) => void} */
function abort(signal, reason) {
  const state = stateOfSignal(signal);
  if (state.aborted) return;
  Object.assign(state, { aborted: true, reason });
  signal.dispatchEvent(Object.assign(new Event('abort'), { isTrusted: true }));
  for (const dependent of state.dependents.splice(0)) abort(dependent, reason);
}

class AbortSignal extends EventTarget {
  /** @param {symbol} key */
  constructor(key) {
    if (key !== internally) throw codedError(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
    super();
    states.set(this, { aborted: false, reason: undefined, onabort: undefined, dependents: [] });
  }

  /** @param {unknown} reason */
  static abort(reason = defaultReason()) {
    const signal = new AbortSignal(internally);
    abort(signal, reason);
    return signal;
  }

  /** @param {number} delay */
  static timeout(delay) {
    validateInteger(delay, 'delay', 0, 2 ** 32 - 1);
    const signal = new AbortSignal(internally);
    const expire = () => abort(signal, new DOMException('The operation was aborted due to timeout', 'TimeoutError'));
    require('./timers').setTimeout(expire, delay).unref();
    return signal;
  }

  /** @param {AbortSignal[]} signals */
  static any(signals) {
    if (!Array.isArray(signals)) throw invalidArgType('signals', 'Array', signals);
    const wrong = signals.findIndex((source) => !states.has(source));
    if (wrong >= 0) throw invalidArgType(`signals[${wrong}]`, 'AbortSignal', signals[wrong]);
    const signal = new AbortSignal(internally);
    const aborted = signals.find((source) => source.aborted);
    if (aborted) abort(signal, aborted.reason);
    else for (const source of signals) stateOfSignal(source).dependents.push(signal);
    return signal;
  }

  get aborted() {
    return stateOfSignal(this).aborted;
  }

  get reason() {
    return stateOfSignal(this).reason;
  }

  get onabort() {
    return stateOfSignal(this).onabort ?? null;
  }

  /** The handler keeps the place among the listeners that the first one got. */
  set onabort(handler) {
    const state = stateOfSignal(this);
    if (state.onabort === undefined) {
      this.addEventListener('abort', (/** @type {unknown} */ event) => state.onabort?.call(this, event));
    }
    state.onabort = typeof handler === 'function' ? handler : null;
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }

  get [Symbol.toStringTag]() {
    return 'AbortSignal';
  }

  [inspectCustom]() {
    return `AbortSignal { aborted: ${this.aborted} }`;
  }
}

class AbortController {
  #signal = new AbortSignal(internally);

  get signal() {
    return this.#signal;
  }

  /** @param {unknown} reason */
  abort(reason = defaultReason()) {
    abort(this.#signal, reason);
  }

  get [Symbol.toStringTag]() {
    return 'AbortController';
  }

  [inspectCustom]() {
    return `AbortController { signal: ${this.#signal[inspectCustom]()} }`;
  }
}

/**
 * Calls `listener` on an abort, whatever other listeners do. Returns the function that undoes this.
 * @type {(signal: AbortSignal, listener: () => void) => () => void}
 */
function whenAborted(signal, listener) {
  signal.addEventListener('abort', listener, { [unstoppable]: true });
  return () => signal.removeEventListener('abort', listener);
}

module.exports = { AbortController, AbortSignal, whenAborted };
