// Node reads certain fields of a Timeout or an Immediate just before and just after it calls the
// callback. Accessors for those fields see each call, and add no frame to the callback's stack.
'use strict';

const timers = require('timers');

/** @typedef {import('./loader.cjs').Native} Native */
/** @typedef {Record<PropertyKey, any>} Internal One of Node's own objects. */
/** @typedef {Record<string, Internal>} Lists The rings of timers, by duration. */

const INSPECT = Symbol.for('nodejs.util.inspect.custom');

/**
 * Runs `action` as far as its first assignment to `key`, on `holder` or an heir of it. Setting a
 * real timer instead would use up an async id and wake the loop.
 *
 * @param {object} holder
 * @param {string} key
 * @param {() => void} action
 * @returns {{ receiver: object, value: unknown } | undefined}
 */
function firstAssignment(holder, key, action) {
  let seen;
  try {
    Object.defineProperty(holder, key, {
      configurable: true,
      set(value) {
        seen = { receiver: this, value };
        throw seen;
      },
    });
    action();
  } catch {
    // Either the setter above has stopped the action, or nothing was seen.
  }
  Reflect.deleteProperty(holder, key);
  return seen;
}

/**
 * @param {string} firstField
 * @param {(callback: () => void) => unknown} schedule
 * @returns {Internal | undefined}
 */
function prototypeOf(firstField, schedule) {
  const seen = firstAssignment(Object.prototype, firstField, () => schedule(() => {}));
  return seen && Object.getPrototypeOf(seen.receiver);
}

const timeouts = prototypeOf('_idleTimeout', (callback) => timers.setTimeout(callback, 1).unref());
const immediates = prototypeOf('_idleNext', (callback) => timers.setImmediate(callback).unref());

/** The time in milliseconds on the clock that Node's timers use, or NaN. */
function now() {
  const timer = { _idleTimeout: 1 };
  return Number(firstAssignment(timer, '_idleStart', () => timeouts?.refresh.call(timer))?.value);
}

/** A subclass of this adds its private fields, which nothing can list, to an existing object. */
class Existing {
  /** @param {object} object */
  constructor(object) {
    return object;
  }
}

/** @param {Native} native */
function timeoutAccessors({ ticket, timer, returned }) {
  /**
   * Only what looks like a promise's `resolve` is worth the call.
   * @param {Function | undefined} callback
   */
  const ticketFor = (callback) => (callback?.length === 1 && callback.name === '' ? ticket(callback) : 0);

  class Timeout extends Existing {
    /** @type {unknown} */ #args;
    /** @type {unknown} */ #repeat;
    #ticket = ticketFor(/** @type {Internal} */ (this)._onTimeout);
    #ranFor = -1;
    #running = false;

    get _timerArgs() {
      if (!(#args in this)) return undefined;
      const fields = /** @type {Internal} */ (this);
      const start = fields._idleStart;
      // Only a timer that is about to run is both alive and out of its list.
      if (fields._idleNext === null && !fields._destroyed && this.#ranFor !== start) {
        this.#ranFor = start;
        this.#running = true;
        const period = Math.trunc(fields._idleTimeout);
        timer(fields._onTimeout, start + period, period, this.#repeat ? 1 : 0, this.#ticket);
      }
      return this.#args;
    }

    set _timerArgs(args) {
      (#args in this ? this : new Timeout(this)).#args = args;
    }

    get _repeat() {
      if (!(#args in this)) return undefined;
      if (this.#running) {
        this.#running = false;
        returned();
      }
      return this.#repeat;
    }

    set _repeat(repeat) {
      (#args in this ? this : new Timeout(this)).#repeat = repeat;
    }

    /** @param {Timeout} timeout */
    static fieldsOf(timeout) {
      if (!(#args in timeout)) return undefined;
      return { _timerArgs: timeout.#args, _repeat: timeout.#repeat };
    }
  }
  return Timeout;
}

/** @param {Native} native */
function immediateAccessors({ now, immediate, returned }) {
  const [WAITING, RUNNING, DONE] = [0, 1, 2];

  class Immediate extends Existing {
    /** @type {unknown} */ #next;
    /** @type {unknown} */ #args;
    #queued = now();
    #state = WAITING;

    get _argv() {
      if (!(#args in this)) return undefined;
      const fields = /** @type {Internal} */ (this);
      // Node marks an immediate as destroyed just before it runs, and clears a cancelled one.
      if (this.#state === WAITING && fields._destroyed && fields._onImmediate) {
        this.#state = RUNNING;
        immediate(fields._onImmediate, this.#queued);
      }
      return this.#args;
    }

    set _argv(args) {
      (#args in this ? this : new Immediate(this)).#args = args;
    }

    get _idleNext() {
      if (!(#args in this)) return undefined;
      if (this.#state === RUNNING) {
        this.#state = DONE;
        returned();
      }
      return this.#next;
    }

    set _idleNext(next) {
      (#args in this ? this : new Immediate(this)).#next = next;
    }

    /** @param {Immediate} object */
    static fieldsOf(object) {
      if (!(#args in object)) return undefined;
      return { _idleNext: object.#next, _argv: object.#args };
    }
  }
  return Immediate;
}

/**
 * Moves the accessors of a class to one of Node's prototypes. `console.log` is shown a copy in
 * which they are ordinary fields, so that it prints what it would without the probe.
 *
 * @param {Internal} prototype
 * @param {{ prototype: object, fieldsOf(object: any): object | undefined }} accessors
 * @param {string[]} order The object's first fields, as Node's constructor assigns them.
 */
function install(prototype, accessors, order) {
  /** @type {Internal} */
  const descriptors = Object.getOwnPropertyDescriptors(accessors.prototype);
  Reflect.deleteProperty(descriptors, 'constructor');
  const inspect = prototype[INSPECT];
  /** One copy for each object, or a cycle would not be seen as one. */
  const copies = new WeakMap();

  /** @param {Internal} object */
  function plain(object) {
    const hidden = accessors.fieldsOf(object);
    if (!hidden) return object;
    const copy = copies.get(object) ?? Object.create(prototype);
    copies.set(object, copy);
    const fields = { ...Object.fromEntries(order.map((key) => [key])), ...object, ...hidden };
    return Object.defineProperties(copy, Object.getOwnPropertyDescriptors(fields));
  }

  descriptors[INSPECT] = {
    configurable: true,
    writable: true,
    /** @type {(this: Internal, ...options: unknown[]) => unknown} */
    value(...options) {
      return inspect ? inspect.apply(plain(this), options) : plain(this);
    },
  };
  Object.defineProperties(prototype, descriptors);
}

/**
 * Reports every timer and immediate to `native` from now on.
 *
 * @param {Native} native
 * @returns {boolean} Whether this Node's timers are built as expected.
 */
function observe(native) {
  if (!timeouts || !immediates) return false;
  if (!Object.isExtensible(timeouts) || !Object.isExtensible(immediates)) return false;
  // An earlier attachment's accessors are still there, and call the same library.
  if ('_timerArgs' in timeouts) return true;
  const links = ['_idleTimeout', '_idlePrev', '_idleNext', '_idleStart'];
  install(timeouts, timeoutAccessors(native), [...links, '_onTimeout', '_timerArgs', '_repeat']);
  install(immediates, immediateAccessors(native), ['_idleNext', '_idlePrev', '_onImmediate', '_argv']);
  return true;
}

/**
 * Hands the fields of timers that are older than the accessors over to them.
 *
 * @param {Lists} lists
 */
function adopt(lists) {
  for (const list of Object.values(lists)) {
    for (let timer = list._idleNext; timer && timer !== list; timer = timer._idleNext) {
      for (const key of ['_timerArgs', '_repeat'].filter((key) => Object.hasOwn(timer, key))) {
        const value = timer[key];
        if (Reflect.deleteProperty(timer, key)) timer[key] = value;
      }
    }
  }
}

module.exports = { now, observe, adopt };
