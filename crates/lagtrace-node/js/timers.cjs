// Node writes a timer's trigger id as it creates the timer, and reads it just before the callback.
// An accessor for that symbol therefore sees both moments, and adds no frame to the callback's stack.
//
// The value stays an ordinary field of the timer, under a twin: another symbol of the same name. So
// a timer lists, prints and copies as it does unrecorded, and works through a proxy or an heir.
'use strict';

const timers = require('timers');
const { Existing, claim, requestOf } = require('./context.cjs');

/** @typedef {import('./loader.cjs').Native} Native */
/** @typedef {Record<PropertyKey, any>} Internal One of Node's own objects. */
/** @typedef {Record<string, Internal>} Lists The rings of timers, by duration. */

// The program may have replaced these by the time that it sets its first timer.
const { defineProperty, set, setPrototypeOf } = Reflect;
const { trunc } = Math;
const TWINS = { trigger: Symbol('triggerId'), hasPrimitive: Symbol('kHasPrimitive') };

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

/**
 * The symbols that Node reads as it turns a timer into a number, by their names.
 *
 * @param {Internal} prototype
 */
function symbolsOfToPrimitive(prototype) {
  /** @type {Record<string, symbol | undefined>} */
  const symbols = {};
  const spy = new Proxy({}, { get: (_, key) => typeof key === 'symbol' && (symbols[`${key.description}`] = key) });
  prototype[Symbol.toPrimitive]?.call(spy);
  return symbols;
}

/**
 * @param {Native} native
 * @param {symbol} asyncId
 * @returns {Record<keyof TWINS, PropertyDescriptor & ThisType<Internal>>}
 */
function timeoutAccessors({ lineThatSets, timer, returned }, asyncId) {
  const { trigger, hasPrimitive } = TWINS;
  /** The async id of the timer that was called last. The timer itself must be free to be collected. */
  let running = 0;

  /** A timer that calls a promise's `resolve`, which is defined nowhere. */
  class Sleep extends Existing {
    #line = lineThatSets(/** @type {Internal} */ (this)._onTimeout);

    /** @param {object} timeout */
    static lineOf(timeout) {
      return #line in timeout ? timeout.#line : 0;
    }
  }

  return {
    trigger: {
      set(id) {
        // `refresh` comes here too, for a timer that has run.
        const isNew = this._idleStart === null && this[trigger] === undefined;
        this[trigger] = id;
        // A socket sets a timeout like this for each request, and a function's name is slow to read.
        if (!isNew || (this._timerArgs === undefined && !this.hasRef())) return;
        claim(this);
        if (this._onTimeout?.length === 1 && this._onTimeout.name === '') new Sleep(this);
      },
      get() {
        // Only a timer that is about to run is both alive and out of its list.
        if (this._idleNext === null && !this._destroyed) {
          const period = trunc(this._idleTimeout);
          running = this[asyncId];
          const repeats = this._repeat ? 1 : 0;
          timer(this._onTimeout, this._idleStart + period, period, repeats, Sleep.lineOf(this), requestOf(this));
        }
        return this[trigger];
      },
    },
    // Node reads this field as it retires a timer whose callback has returned.
    hasPrimitive: {
      set(value) {
        this[hasPrimitive] = value;
      },
      get() {
        if (this[asyncId] === running && this._destroyed && this._onTimeout) {
          running = 0;
          returned();
        }
        return this[hasPrimitive];
      },
    },
  };
}

/**
 * @param {Native} native
 * @param {symbol} asyncId
 * @returns {PropertyDescriptor & ThisType<Internal>}
 */
function immediateAccessor({ queued, immediate }, asyncId) {
  const { trigger } = TWINS;
  return {
    set(id) {
      this[trigger] = id;
      queued(this[asyncId]);
    },
    get() {
      // Node marks an immediate as destroyed just before it runs, and clears one that is over.
      if (this._destroyed && this._onImmediate) immediate(this._onImmediate, this[asyncId]);
      return this[trigger];
    },
  };
}

/** @param {PropertyKey} key */
const isTrigger = (key) => typeof key === 'symbol' && key.description === TWINS.trigger.description;

/**
 * Node's symbol for the trigger id shows only when a timer is made. So this puts a spy behind the
 * prototypes until the first one is, and until then the program has no way to reach them.
 *
 * @param {object[]} prototypes
 * @param {(trigger: symbol) => void} found
 */
function awaitTrigger(prototypes, found) {
  const parent = Object.prototype;
  const spy = new Proxy(parent, {
    set(_, key, value, timer) {
      if (!isTrigger(key)) return set(parent, key, value, timer);
      for (let index = 0; index < prototypes.length; index++) setPrototypeOf(prototypes[index], parent);
      found(/** @type {symbol} */ (key));
      return set(timer, key, value);
    },
  });
  prototypes.forEach((prototype) => setPrototypeOf(prototype, spy));
}

/**
 * Hands the fields of timers that are older than the accessors over to them, in the same order.
 *
 * @param {Lists} lists
 */
function adopt(lists) {
  for (const list of Object.values(lists)) {
    for (let timer = list._idleNext; timer && timer !== list; timer = timer._idleNext) {
      const keys = Object.getOwnPropertySymbols(timer);
      if (!Object.isExtensible(timer) || !keys.some((key) => isTrigger(key) && key in Object(timeouts))) continue;
      for (const key of keys) {
        const field = Object.getOwnPropertyDescriptor(timer, key) ?? {};
        if (!Reflect.deleteProperty(timer, key)) continue;
        if (Object.getOwnPropertyDescriptor(timeouts, key)?.set) timer[key] = field.value;
        else defineProperty(timer, key, field);
      }
    }
  }
}

/**
 * Reports every timer and immediate to `native` from now on.
 *
 * @param {Native} native
 * @param {boolean} isAttaching Whether the program has been running, and may hold timers.
 * @returns {boolean} Whether this Node's timers are built as expected.
 */
function observe(native, isAttaching) {
  if (!timeouts || !immediates) return false;
  if (!Object.isExtensible(timeouts) || !Object.isExtensible(immediates)) return false;
  // An earlier attachment's accessors are still there, and call the same library.
  if (Object.getOwnPropertySymbols(timeouts).some(isTrigger)) return true;
  const { asyncId, kHasPrimitive } = symbolsOfToPrimitive(timeouts);
  if (!asyncId || !kHasPrimitive) return false;

  const ofTimeouts = timeoutAccessors(native, asyncId);
  const ofImmediates = immediateAccessor(native, asyncId);
  defineProperty(timeouts, kHasPrimitive, ofTimeouts.hasPrimitive);
  awaitTrigger([timeouts, immediates], (trigger) => {
    defineProperty(timeouts, trigger, ofTimeouts.trigger);
    defineProperty(immediates, trigger, ofImmediates);
  });
  // This one is never set, and only shows the symbol.
  if (isAttaching) Reflect.construct(timeouts.constructor, [() => {}, 1]);
  return true;
}

module.exports = { now, observe, adopt };
