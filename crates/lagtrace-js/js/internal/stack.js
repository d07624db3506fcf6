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
 * QuickJS calls this for whatever is thrown, and again when it is thrown again.
 * @type {(error: any, frames: CallSite[]) => unknown}
 */
function prepareStack(error, frames) {
  if (!isCapturing && (!(isError(error) || error instanceof DOMException) || Object.hasOwn(error, 'stack'))) return '';
  while (!isCapturing && frames.length > 0 && isOwnConstructor(error, frames[0])) frames.shift();
  for (const frame of frames) frame.toString = describeFrame;
  const stack = customFormat ? customFormat(error, frames) : [headline(error), ...frames].join('\n    at ');
  Reflect.defineProperty(error, 'stack', { value: stack, writable: true, configurable: true });
  return stack;
}

/** @type {(target: object, above?: Function) => void} */
function captureStackTrace(target, above) {
  const wasCapturing = isCapturing;
  isCapturing = true;
  try {
    capture(target, typeof above === 'function' ? above : captureStackTrace);
  } finally {
    isCapturing = wasCapturing;
  }
}

function formatStacksAsV8() {
  Object.assign(Error, { prepareStackTrace: prepareStack, captureStackTrace });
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
