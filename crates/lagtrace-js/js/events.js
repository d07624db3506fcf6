'use strict';

/** @typedef {((...args: any[]) => any) & { listener?: Listener }} Listener */
/** @typedef {string | symbol} EventName */
/** @typedef {Listener[] & { warned?: boolean }} Listeners */

const { defineLazily } = require('./internal/lazy');

const errors = () => require('./internal/errors');
const validators = () => require('./internal/validators');
const eventPromises = () => require('./internal/event-promises');
const eventTargets = () => require('./internal/event-target');
const errorMonitor = Symbol('events.errorMonitor');
const captureRejectionSymbol = Symbol.for('nodejs.rejection');
const capturesRejections = Symbol('kCapture');
/** @type {Listeners} */
const NONE = [];
let defaultMaxListeners = 10;

/**
 * A plain function, not a class, as old code inherits with `EventEmitter.call(this)`. Code that only copies the
 * prototype works too: the table of listeners is made on first use.
 * @constructor
 * @param {{ captureRejections?: boolean }} [options]
 */
function EventEmitter(options) {
  if (this._events !== undefined && !Object.hasOwn(this, '_events')) {
    /**
     * A list is only ever added to or replaced, so `emit` needs no copy.
     * @type {Record<EventName, Listeners> | undefined}
     */
    this._events = undefined;
  }
  if (options?.captureRejections) {
    validators().validateBoolean(options.captureRejections, 'options.captureRejections');
    Object.assign(this, { [capturesRejections]: true });
  }
}

/** @param {unknown} listener */
function checkListener(listener) {
  if (typeof listener !== 'function') validators().validateFunction(listener, 'listener');
}

/**
 * @param {EventEmitter} emitter
 * @param {EventName} name
 * @param {Listener} listener
 * @param {boolean} first
 */
function add(emitter, name, listener, first) {
  checkListener(listener);
  if (emitter._events?.newListener) emitter.emit('newListener', name, listener.listener ?? listener);
  const table = (emitter._events ??= Object.create(null));
  const before = table[name];
  if (before === undefined) {
    table[name] = [listener];
    return;
  }
  const after = (table[name] = first ? before.toSpliced(0, 0, listener) : before);
  if (!first) after.push(listener);
  const limit = emitter.getMaxListeners();
  if (limit === 0 || after.length <= limit) return;
  const hasWarned = before.warned;
  after.warned = true;
  if (hasWarned) return;
  const owner = require('./internal/inspect').inspect(emitter, { depth: -1 });
  const message =
    `Possible EventEmitter memory leak detected. ${after.length} ${String(name)} listeners added to ${owner}. ` +
    `MaxListeners is ${limit}. Use emitter.setMaxListeners() to increase limit`;
  const details = { name: 'MaxListenersExceededWarning', emitter, type: name, count: after.length };
  process.emitWarning(Object.assign(new Error(message), details));
}

/**
 * @param {EventEmitter} emitter
 * @param {EventName} name
 * @param {Listener} listener
 */
function singleUse(emitter, name, listener) {
  checkListener(listener);
  let used = false;
  // It reaches itself by its own name: through the variable, it would be a cycle that holds the emitter.
  /** @type {Listener} */
  const wrapper = function onceWrapper(...args) {
    if (used) return undefined;
    used = true;
    emitter.removeListener(name, onceWrapper);
    return listener.apply(emitter, args);
  };
  wrapper.listener = listener;
  return wrapper;
}

/** @param {unknown} error */
function unhandled(error) {
  if (error instanceof Error) return error;
  let shown;
  try {
    shown = require('./internal/inspect').inspect(error);
  } catch {
    shown = String(error);
  }
  const message = `Unhandled error. (${shown})`;
  return Object.assign(errors().codedError(Error, 'ERR_UNHANDLED_ERROR', message), { context: error });
}

/**
 * @param {any} emitter
 * @param {EventName} name
 * @param {unknown[]} args
 * @param {any} result what a listener returned
 */
function forwardRejection(emitter, name, args, result) {
  if (name === 'error' || !emitter[capturesRejections]) return;
  /** @param {unknown} error */
  const forward = (error) => {
    if (emitter[captureRejectionSymbol]) emitter[captureRejectionSymbol](error, name, ...args);
    else emitter.emit('error', error);
  };
  try {
    const then = result?.then;
    if (typeof then !== 'function') return;
    then.call(result, undefined, (/** @type {unknown} */ error) => process.nextTick(forward, error));
  } catch (error) {
    emitter.emit('error', error);
  }
}

/** @type {(name: EventName, ...args: any[]) => boolean} */
EventEmitter.prototype.emit = function emit(name, ...args) {
  if (name === 'error' && this._events?.[errorMonitor]) this.emit(errorMonitor, ...args);
  const listeners = this._events?.[name];
  if (listeners === undefined) {
    if (name === 'error') throw unhandled(args[0]);
    return false;
  }
  for (let i = 0, count = listeners.length; i < count; i++) {
    const result = listeners[i].apply(this, args);
    if (result !== undefined) forwardRejection(this, name, args, result);
  }
  return true;
};

/** @type {(name: EventName, listener: Listener) => any} */
EventEmitter.prototype.addListener = function addListener(name, listener) {
  add(this, name, listener, false);
  return this;
};
EventEmitter.prototype.on = EventEmitter.prototype.addListener;

/** @type {(name: EventName, listener: Listener) => any} */
EventEmitter.prototype.prependListener = function prependListener(name, listener) {
  add(this, name, listener, true);
  return this;
};

/** @type {(name: EventName, listener: Listener) => any} */
EventEmitter.prototype.once = function once(name, listener) {
  this.on(name, singleUse(this, name, listener));
  return this;
};

/** @type {(name: EventName, listener: Listener) => any} */
EventEmitter.prototype.prependOnceListener = function prependOnceListener(name, listener) {
  this.prependListener(name, singleUse(this, name, listener));
  return this;
};

/** @type {(name: EventName, listener: Listener) => any} */
EventEmitter.prototype.removeListener = function removeListener(name, listener) {
  checkListener(listener);
  const table = this._events;
  const before = table?.[name] ?? NONE;
  const isWrapper = listener.listener !== undefined;
  const index = isWrapper
    ? before.indexOf(listener)
    : before.findLastIndex((known) => known === listener || known.listener === listener);
  if (table === undefined || index < 0) return this;
  if (before.length === 1) delete table[name];
  else table[name] = Object.assign(before.toSpliced(index, 1), { warned: before.warned });
  if (table.removeListener) this.emit('removeListener', name, listener.listener ?? listener);
  return this;
};
EventEmitter.prototype.off = EventEmitter.prototype.removeListener;

/** @type {(name?: EventName) => any} */
EventEmitter.prototype.removeAllListeners = function removeAllListeners(name) {
  // Those who listen for removals go last, so that they hear of all the others.
  const all = () => [...this.eventNames().filter((event) => event !== 'removeListener'), 'removeListener'];
  const names = arguments.length === 0 ? all() : [/** @type {EventName} */ (name)];
  for (const event of names) {
    for (const listener of this.rawListeners(event).reverse()) this.removeListener(event, listener);
  }
  return this;
};

/** @type {(name: EventName) => Listener[]} */
EventEmitter.prototype.rawListeners = function rawListeners(name) {
  return [...(this._events?.[name] ?? NONE)];
};

/** @type {(name: EventName) => Listener[]} */
EventEmitter.prototype.listeners = function listeners(name) {
  return this.rawListeners(name).map((known) => known.listener ?? known);
};

/** @type {(name: EventName, listener?: Listener) => number} */
EventEmitter.prototype.listenerCount = function listenerCount(name, listener) {
  const all = this._events?.[name] ?? NONE;
  return listener ? all.filter((known) => known === listener || known.listener === listener).length : all.length;
};

/** @type {() => EventName[]} */
EventEmitter.prototype.eventNames = function eventNames() {
  return Reflect.ownKeys(this._events ?? {});
};

/** @type {(limit: number) => any} */
EventEmitter.prototype.setMaxListeners = function setMaxListeners(limit) {
  validators().validateNumber(limit, 'setMaxListeners', 0);
  /** @type {number | undefined} */
  this._maxListeners = limit;
  return this;
};

/** @type {() => number} */
EventEmitter.prototype.getMaxListeners = function getMaxListeners() {
  return this._maxListeners ?? defaultMaxListeners;
};

/** @type {(source: any, name: string) => any} Accepts an `EventEmitter` or an `EventTarget`. */
function checkSource(source, name) {
  if (typeof source?.listeners === 'function' || source instanceof eventTargets().EventTarget) return source;
  throw errors().invalidArgType(name, ['EventEmitter', 'EventTarget'], source);
}

const { getMaxListeners, listenerCount, setMaxListeners } = EventEmitter.prototype;

EventEmitter.EventEmitter = EventEmitter;
Object.assign(EventEmitter, {
  errorMonitor,
  captureRejectionSymbol,
  /** @type {(emitter: any, name: EventName) => unknown[]} */
  getEventListeners: (emitter, name) =>
    checkSource(emitter, 'emitter').listeners?.(name) ?? eventTargets().listenersOf(emitter, String(name)),
  /** @type {(emitter: EventEmitter) => number} */
  getMaxListeners: (emitter) => getMaxListeners.call(checkSource(emitter, 'emitter')),
  /** @type {(emitter: EventEmitter, name: EventName) => number} */
  listenerCount: (emitter, name) => (emitter.listenerCount ?? listenerCount).call(emitter, name),
  /** @type {(limit?: number, ...emitters: EventEmitter[]) => void} */
  setMaxListeners(limit = defaultMaxListeners, ...emitters) {
    validators().validateNumber(limit, 'setMaxListeners', 0);
    if (emitters.length === 0) defaultMaxListeners = limit;
    for (const emitter of emitters) setMaxListeners.call(checkSource(emitter, 'eventTargets'), limit);
  },
});

defineLazily(EventEmitter, {
  addAbortListener: () => eventPromises().addAbortListener,
  on: () => eventPromises().on,
  once: () => eventPromises().once,
});

Object.defineProperties(EventEmitter, {
  defaultMaxListeners: {
    enumerable: true,
    get: () => defaultMaxListeners,
    set(limit) {
      validators().validateNumber(limit, 'defaultMaxListeners', 0);
      defaultMaxListeners = limit;
    },
  },
  captureRejections: {
    enumerable: true,
    get: () => Reflect.get(EventEmitter.prototype, capturesRejections) ?? false,
    set(value) {
      validators().validateBoolean(value, 'EventEmitter.captureRejections');
      Reflect.set(EventEmitter.prototype, capturesRejections, value);
    },
  },
});

module.exports = EventEmitter;
