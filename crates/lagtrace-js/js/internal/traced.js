'use strict';

const { continueAs } = binding('trace');
const EventEmitter = require('../events');

const { emit } = EventEmitter.prototype;

/**
 * Emits an event so that each listener shows in the trace as a callback of its own, at its own line.
 *
 * Call it only from a callback of the loop or a tick, never on behalf of the program: the rest of the program's
 * function would be blamed on the listener.
 * @param {any} emitter
 * @param {string} kind
 * @param {string} name
 * @param {unknown[]} args
 * @returns {boolean} whether there was a listener
 */
function emitTraced(emitter, kind, name, args = []) {
  const listeners = emitter._events?.[name];
  if (name === 'error' || emitter.emit !== emit) {
    if (listeners) continueAs(kind, listeners[0].listener ?? listeners[0]);
    return emitter.emit(name, ...args);
  }
  if (listeners === undefined) return false;
  for (let i = 0, count = listeners.length; i < count; i++) {
    continueAs(kind, listeners[i].listener ?? listeners[i]);
    listeners[i].apply(emitter, args);
  }
  return true;
}

module.exports = { continueAs, emitTraced };
