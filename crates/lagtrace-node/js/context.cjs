// Carries the current request to the places that V8 does not: timers and ticks.
'use strict';

/** @typedef {import('./loader.cjs').Native} Native */

/** A request's number is stored below the negative of this, where the library looks for it. */
const ID_LIMIT = 2 ** 30;
/** No tick that changes the request is queued. */
const UNCHANGED = -1;

/**
 * The `| 0` makes V8 keep it as a small integer, and not as an object.
 *
 * @param {number} request
 */
const stored = (request) => (-ID_LIMIT - request) | 0;

/** A subclass of this adds its private fields, which nothing can list, to an existing object. */
class Existing {
  /** @param {object} object */
  constructor(object) {
    return object;
  }
}

/** @type {Native | undefined} Set while requests are being recorded. */
let native;
/** @type {import('async_hooks').AsyncLocalStorage<number> | undefined} Set if V8's slot is Node's. */
let storage;
let hasPatchedTicks = false;
let marksEveryTick = false;

class Owned extends Existing {
  #request;

  /**
   * @param {object} timer
   * @param {number} request
   */
  constructor(timer, request) {
    super(timer);
    this.#request = request;
  }

  /** @param {object} timer */
  static requestOf(timer) {
    return #request in timer ? timer.#request : 0;
  }
}

/**
 * Gives a new timer to the current request.
 *
 * @param {any} timer
 */
function claim(timer) {
  // Only Node's own timeouts, such as a socket's, begin unreferenced.
  const request = native !== undefined && timer.hasRef() && native.starter();
  if (request) new Owned(timer, request);
}

/**
 * Ticks run with whatever request the code before them has left. That is right for those of one
 * callback, but not for those of a promise job. So they are queued behind a tick that changes it.
 * Wrapping them instead would add a frame to their stacks.
 *
 * @param {Native} library
 * @param {NodeJS.Process} process
 */
function carryAcrossTicks(library, process) {
  const original = process.nextTick;
  let queuedFor = UNCHANGED;
  let changes = 0;
  const view = library.jobProgress();
  const progress = view && new Int32Array(view);
  /** The queue's progress when no job was running. While it stays so, the library need not be asked. */
  let [idleAt, idleAfter] = [-1, -1];

  function ownerOfJob() {
    if (progress?.[0] === idleAt && progress[4] === idleAfter) return undefined;
    const request = library.ownerOfJob();
    if (request === undefined && progress) [idleAt, idleAfter] = [progress[0], progress[4]];
    return request;
  }

  /** @param {number} request */
  function change(request) {
    native?.enter(request);
    if (--changes === 0) queuedFor = UNCHANGED;
  }

  /** @type {(callback: Function, ...values: unknown[]) => void} */
  function nextTick(callback, ...values) {
    if (native !== undefined && typeof callback === 'function') {
      const request = marksEveryTick || changes > 0 ? native.current() : ownerOfJob();
      if (request !== undefined && request !== queuedFor) {
        queuedFor = request;
        changes++;
        original(change, request);
      }
    }
    original(callback, ...values);
  }
  Reflect.set(process, 'nextTick', Object.assign(nextTick, original));
}

/**
 * In Node 20, V8 saves no request with a job of `queueMicrotask`. So such a job is queued behind one
 * that enters it. Call this early, because libraries keep the function as they find it.
 */
function carryAcrossMicrotasks() {
  const original = globalThis.queueMicrotask;
  if (typeof original !== 'function') return;

  /** @param {() => void} callback */
  function queueMicrotask(callback) {
    const request = native?.current();
    if (request !== undefined && typeof callback === 'function') original(() => native?.enter(request));
    original(callback);
  }
  Reflect.set(globalThis, 'queueMicrotask', queueMicrotask);
}

/**
 * Has the library record requests from now on.
 *
 * @param {Native} library
 * @param {NodeJS.Process} process
 * @param {(fd: number) => number} review
 * @returns {boolean} Whether it does.
 */
function start(library, process, review) {
  const { AsyncLocalStorage } = require('async_hooks');
  // The older kind is built on hooks that make every `await` slow, and leaves V8's slot free.
  if (!('_propagate' in AsyncLocalStorage.prototype)) storage ??= new AsyncLocalStorage();
  const sample = storage && new Map([[storage, stored(ID_LIMIT - 1)]]);
  if (!library.watchRequests(review, sample, String(Reflect.get(process, '_eval') ?? ''))) return false;
  native = library;
  if (!storage && !hasPatchedTicks) carryAcrossTicks(library, process);
  hasPatchedTicks = true;
  return true;
}

function stop() {
  native = undefined;
}

/**
 * Completes a change of request that the library has made.
 *
 * @param {number} request
 * @param {boolean} sharesCallback Whether the ticks of other requests may be queued with its own.
 */
function entered(request, sharesCallback) {
  storage?.enterWith(stored(request));
  marksEveryTick ||= sharesCallback;
}

/** @returns {number} The request whose code is running, or 0. */
const current = () => native?.current() ?? 0;

module.exports = { Existing, claim, requestOf: Owned.requestOf, carryAcrossMicrotasks, start, stop, entered, current };
