'use strict';

const { codedError, invalidArgType } = require('./errors');
const { validateObject } = require('./validators');

const { elapsed } = binding('scheduling');

/** @typedef {{ listener: any, capture: boolean, once?: boolean, unstoppable?: boolean, removed?: boolean }} Entry */

/** @type {WeakMap<Event, { target: EventTarget | null, isDispatching: boolean, isStopped: boolean }>} */
const dispatches = new WeakMap();
/** @type {WeakMap<object, Map<string, Entry[]>>} Each list is replaced, never changed, so dispatch needs no copy. */
const tables = new WeakMap();

/** An option for the runtime's own listeners: `stopImmediatePropagation` does not keep the event from them. */
const unstoppable = Symbol('unstoppable');

/**
 * @template T
 * @param {WeakMap<any, T>} states
 * @param {unknown} receiver
 * @param {string} type
 */
function stateOf(states, receiver, type) {
  const state = states.get(receiver);
  if (state === undefined) throw codedError(TypeError, 'ERR_INVALID_THIS', `Value of "this" must be of type ${type}`);
  return state;
}

/** @param {Event} event */
const dispatchOf = (event) => stateOf(dispatches, event, 'Event');
/** @param {unknown} target */
const tableOf = (target) => stateOf(tables, target, 'EventTarget');

class Event {
  defaultPrevented = false;
  isTrusted = false;
  timeStamp = elapsed();

  /**
   * @param {string} type
   * @param {{ bubbles?: boolean, cancelable?: boolean, composed?: boolean }} [options]
   */
  constructor(type, options = {}) {
    if (arguments.length === 0) throw codedError(TypeError, 'ERR_MISSING_ARGS', 'The "type" argument must be specified');
    validateObject(options, 'options');
    this.type = `${type}`;
    this.bubbles = Boolean(options.bubbles);
    this.cancelable = Boolean(options.cancelable);
    this.composed = Boolean(options.composed);
    dispatches.set(this, { target: null, isDispatching: false, isStopped: false });
  }

  get target() {
    return dispatchOf(this).target;
  }

  get currentTarget() {
    return dispatchOf(this).isDispatching ? this.target : null;
  }

  preventDefault() {
    this.defaultPrevented = this.cancelable;
  }

  stopPropagation() {
    this.cancelBubble = true;
  }

  stopImmediatePropagation() {
    dispatchOf(this).isStopped = true;
  }
}

class CustomEvent extends Event {
  /**
   * @param {string} type
   * @param {ConstructorParameters<typeof Event>[1] & { detail?: unknown }} [options]
   */
  constructor(type, options) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

/** @type {(target: EventTarget, type: string, listener: unknown, options: any) => Entry | undefined} */
function entryFor(target, type, listener, options) {
  const capture = Boolean(options === true || options?.capture);
  return tableOf(target).get(type)?.find((entry) => entry.listener === listener && entry.capture === capture);
}

/** @type {(target: EventTarget, type: string, entry: Entry | undefined) => void} */
function remove(target, type, entry) {
  if (entry === undefined) return;
  entry.removed = true;
  const table = tableOf(target);
  table.set(type, table.get(type)?.filter((other) => other !== entry) ?? []);
}

/** @param {unknown} error */
function throwLater(error) {
  process.nextTick(() => {
    throw error;
  });
}

class EventTarget {
  constructor() {
    tables.set(this, new Map());
  }

  /** @type {(type: string, listener: any, options?: any) => void} */
  addEventListener(type, listener, options) {
    if (listener === undefined || listener === null) return;
    if (Object(listener) !== listener) throw invalidArgType('listener', 'EventListener', listener);
    type = `${type}`;
    if (options?.signal?.aborted || entryFor(this, type, listener, options)) return;
    const capture = Boolean(options === true || options?.capture);
    const entry = { listener, capture, once: options?.once, unstoppable: options?.[unstoppable] };
    tableOf(this).set(type, [...(tableOf(this).get(type) ?? []), entry]);
    options?.signal?.addEventListener('abort', () => remove(this, type, entry), { [unstoppable]: true });
  }

  /** @type {(type: string, listener: unknown, options?: unknown) => void} */
  removeEventListener(type, listener, options) {
    remove(this, `${type}`, entryFor(this, `${type}`, listener, options));
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    if (!(event instanceof Event)) throw invalidArgType('event', 'Event', event);
    const dispatch = dispatchOf(event);
    if (dispatch.isDispatching) {
      throw codedError(Error, 'ERR_EVENT_RECURSION', `The event "${event.type}" is already being dispatched`);
    }
    Object.assign(dispatch, { target: this, isDispatching: true });
    for (const entry of tableOf(this).get(event.type) ?? []) {
      if (entry.removed || (dispatch.isStopped && !entry.unstoppable)) continue;
      if (entry.once) remove(this, event.type, entry);
      try {
        const { listener } = entry;
        const result = typeof listener === 'function' ? listener.call(this, event) : listener.handleEvent?.(event);
        if (result instanceof Promise) result.catch(throwLater);
      } catch (error) {
        throwLater(error);
      }
    }
    dispatch.isDispatching = false;
    return !event.defaultPrevented;
  }
}

/** @type {(target: EventTarget, type: string) => unknown[]} */
const listenersOf = (target, type) => (tableOf(target).get(type) ?? []).map((entry) => entry.listener);

module.exports = { CustomEvent, Event, EventTarget, listenersOf, stateOf, unstoppable };
