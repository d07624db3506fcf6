'use strict';
// How a program ends: by itself, by `process.exit`, or by an error that nothing catches.

const native = binding('process');
const { closeTicks } = binding('scheduling');
const { continueAs } = binding('trace');

const EXIT_UNCAUGHT = 1;
const EXIT_HANDLER_THREW = 7;
const EXIT_UNSETTLED_AWAIT = 13;

const state = {
  /** @type {((error: unknown) => void) | null} */
  captureCallback: null,
  /** Whether the first script is an ES module that has not finished. */
  isAwaitingEntry: false,
};

/** @type {WeakMap<object, number>} The number of each rejection that was reported. */
const rejectionIds = new WeakMap();
let rejectionCount = 0;

/**
 * Emits an event from the loop. Programs replace `process.emit`, so the listeners are not called one by one, and
 * the callback has a site only if there is a single one.
 * @type {(kind: string, event: string, ...args: unknown[]) => boolean}
 */
function emitFromLoop(kind, event, ...args) {
  const listeners = process.listeners(event);
  if (listeners.length > 0) continueAs(kind, listeners.length === 1 ? listeners[0] : undefined);
  return process.emit(event, ...args);
}

const exitCode = () => Number(process.exitCode ?? 0) | 0;

/** Whether this is the first attempt to exit. Only that one emits `exit`. */
function beginExit() {
  if (process._exiting) return false;
  process._exiting = true;
  closeTicks();
  return true;
}

function beforeExit() {
  emitFromLoop('beforeExit', 'beforeExit', exitCode());
}

function emitExit() {
  const code = exitCode();
  if (state.isAwaitingEntry) process.exitCode ??= EXIT_UNSETTLED_AWAIT;
  if (beginExit()) emitFromLoop('exit', 'exit', code);
}

function exit() {
  if (beginExit()) process.emit('exit', process.exitCode || 0);
  process.reallyExit(exitCode());
}

/** @param {unknown} error */
function describeUncaught(error) {
  try {
    if (typeof error === 'string') return `Uncaught ${error}`;
    return `${error instanceof Error ? '' : 'Uncaught '}${require('./inspect').inspect(error)}`;
  } catch {
    return 'Uncaught exception, which threw another while being printed';
  }
}

/** @type {(error: unknown, code: number) => never} */
function die(error, code) {
  native.write(2, `${describeUncaught(error)}\n`);
  return native.exit(code);
}

/** @type {(error: unknown, origin: string) => boolean} */
function offerToHandlers(error, origin) {
  try {
    emitFromLoop('uncaughtException', 'uncaughtExceptionMonitor', error, origin);
    if (state.captureCallback === null) return emitFromLoop('uncaughtException', 'uncaughtException', error, origin);
    continueAs('uncaughtException', state.captureCallback);
    state.captureCallback.call(undefined, error);
    return true;
  } catch (second) {
    return die(second, EXIT_HANDLER_THREW);
  }
}

/**
 * Returns only if a handler takes the error.
 * @param {unknown} error
 */
function uncaught(error, origin = 'uncaughtException') {
  if (offerToHandlers(error, origin)) {
    // The throw may have put off a drain, so the loop must turn once more.
    require('./timers').setImmediate(() => {});
    return;
  }
  if (beginExit()) {
    process.exitCode = EXIT_UNCAUGHT;
    try {
      emitFromLoop('exit', 'exit', EXIT_UNCAUGHT);
    } catch {
      // The first error is the one to show.
    }
  }
  die(error, Number(process.exitCode ?? EXIT_UNCAUGHT));
}

/** @param {any} reason */
function asError(reason) {
  const isObject = typeof reason === 'object' && reason !== null;
  if (isObject && Object.hasOwn(reason, 'stack')) return reason;
  const shown = isObject ? `#<${reason.constructor?.name ?? 'Object'}>` : String(reason);
  const message =
    'This error originated either by throwing inside of an async function without a catch block, or by rejecting ' +
    `a promise which was not handled with .catch(). The promise rejected with the reason "${shown}".`;
  const name = 'UnhandledPromiseRejection';
  return Object.assign(new Error(message), { code: 'ERR_UNHANDLED_REJECTION', name, stack: `${name}: ${message}` });
}

/** @type {(reason: unknown, promise: object) => void} */
function unhandledRejection(reason, promise) {
  rejectionIds.set(promise, ++rejectionCount);
  if (emitFromLoop('unhandledRejection', 'unhandledRejection', reason, promise)) return;
  uncaught(asError(reason), 'unhandledRejection');
}

/** @param {object} promise */
function rejectionHandled(promise) {
  const id = rejectionIds.get(promise);
  if (!rejectionIds.delete(promise) || emitFromLoop('rejectionHandled', 'rejectionHandled', promise)) return;
  const message = `Promise rejection was handled asynchronously (rejection id: ${id})`;
  process.emitWarning(message, 'PromiseRejectionHandledWarning');
}

module.exports = {
  beforeExit,
  emitExit,
  emitFromLoop,
  exit,
  exitCode,
  rejectionHandled,
  state,
  uncaught,
  unhandledRejection,
};
