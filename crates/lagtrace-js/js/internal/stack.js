'use strict';
// Makes `error.stack` what it is on V8: an own property that starts with the error's name and message.

const { captureStackTrace: capture, isError } = /** @type {any} */ (Error);
const describeError = Error.prototype.toString;

/** @type {((error: object, frames: CallSite[]) => unknown) | undefined} The program's `Error.prepareStackTrace`. */
let customFormat;
let isCapturing = false;

/** @this {CallSite} */
function describeFrame() {
  const place = this.isNative()
    ? '<anonymous>'
    : `${this.getFileName()}:${this.getLineNumber()}:${this.getColumnNumber()}`;
  const name = this.getFunctionName();
  if (name === null || name === '<eval>') return place;
  return `${this.isConstructor() ? 'new ' : ''}${name} (${place})`;
}

/** What V8's frames have and QuickJS's lack. It keeps no receiver, which V8 too withholds in strict code. */
const MORE_OF_A_FRAME = {
  toString: describeFrame,
  getMethodName: () => null,
  getThis: () => undefined,
  getTypeName: () => null,
  /** @this {CallSite} */
  isEval() {
    return this.getFileName() === '<input>';
  },
};

/** @param {object} error */
function headline(error) {
  try {
    return describeError.call(error);
  } catch {
    return '<error>';
  }
}

/** @type {(error: object, frame: CallSite) => boolean} */
function isOwnConstructor(error, frame) {
  return frame.isConstructor() && Object.prototype.isPrototypeOf.call(frame.getFunction()?.prototype ?? {}, error);
}

/**
 * As on V8, the text is made at the first look, so it shows a name that a constructor sets after `super()`.
 * @type {(error: object, frames: CallSite[]) => void}
 */
function defineStack(error, frames) {
  /** @type {{ value: unknown } | undefined} */
  let stack;
  const format = () => {
    if (frames.length > 0) Object.assign(Object.getPrototypeOf(frames[0]), MORE_OF_A_FRAME);
    return customFormat ? customFormat(error, frames) : [headline(error), ...frames].join('\n    at ');
  };
  Reflect.defineProperty(error, 'stack', {
    get: () => (stack ??= { value: format() }).value,
    set(value) {
      Object.defineProperty(this, 'stack', { value, writable: true, configurable: true });
    },
    configurable: true,
  });
}

/**
 * QuickJS calls this for whatever is thrown, and again when it is thrown again.
 * @type {(error: any, frames: CallSite[]) => unknown}
 */
function prepareStack(error, frames) {
  if (isCapturing) return frames;
  if (!(isError(error) || error instanceof DOMException) || Object.hasOwn(error, 'stack')) return '';
  while (frames.length > 0 && isOwnConstructor(error, frames[0])) frames.shift();
  defineStack(error, frames);
  return '';
}

/** @type {(target: object, above?: Function) => void} */
function captureStackTrace(target, above) {
  const holder = { stack: [] };
  isCapturing = true;
  try {
    capture(holder, typeof above === 'function' ? above : captureStackTrace);
  } finally {
    isCapturing = false;
  }
  defineStack(target, holder.stack);
}

function formatStacksAsV8() {
  Object.assign(Error, { prepareStackTrace: binding('scheduling').onSpareStack(prepareStack), captureStackTrace });
  Object.defineProperty(Error, 'prepareStackTrace', {
    get: () => customFormat,
    set(format) {
      customFormat = typeof format === 'function' ? format : undefined;
    },
  });
  // QuickJS's accessor would throw when a program assigns anything but a string.
  delete Error.prototype.stack;
}

module.exports = { formatStacksAsV8 };
