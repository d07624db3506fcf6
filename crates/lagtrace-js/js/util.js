'use strict';

const { codedError, invalidArgType, invalidArgValue } = require('./internal/errors');
const { validateFunction, validateObject, validateString } = require('./internal/validators');
const { format, formatArguments } = require('./internal/format');
const { defineLazily, defineRefusals } = require('./internal/lazy');

const customPromisify = Symbol.for('nodejs.util.promisify.custom');

/**
 * @param {any} original
 * @returns {(...args: any[]) => Promise<any>}
 */
function promisify(original) {
  validateFunction(original, 'original');
  /** @this {unknown} */
  function promisified(/** @type {unknown[]} */ ...args) {
    return new Promise((resolve, reject) => {
      /** @type {(error: unknown, value: unknown) => void} */
      const settle = (error, value) => (error ? reject(error) : resolve(value));
      original.call(this, ...args, settle);
    });
  }
  const result = original[customPromisify] ?? imitate(promisified, original);
  validateFunction(result, 'util.promisify.custom');
  return Object.defineProperty(result, customPromisify, { value: result, configurable: true });
}
promisify.custom = customPromisify;

/**
 * @template {Function} F
 * @param {F} wrapper
 * @param {Function} original
 * @returns {F}
 */
function imitate(wrapper, original) {
  Object.setPrototypeOf(wrapper, Object.getPrototypeOf(original));
  return Object.defineProperties(wrapper, Object.getOwnPropertyDescriptors(original));
}

/** @param {(...args: any[]) => Promise<unknown>} original */
function callbackify(original) {
  validateFunction(original, 'original');
  /** @this {unknown} */
  function callbackified(/** @type {any[]} */ ...args) {
    const callback = args.pop();
    validateFunction(callback, 'last argument');
    const falsy = () => codedError(Error, 'ERR_FALSY_VALUE_REJECTION', 'Promise was rejected with falsy value');
    original.apply(this, args).then(
      (value) => process.nextTick(callback.bind(this), null, value),
      (reason) => process.nextTick(callback.bind(this), reason || Object.assign(falsy(), { reason })),
    );
  }
  return Object.defineProperties(callbackified, {
    name: { value: `${original.name}Callbackified` },
    length: { value: original.length + 1 },
  });
}

/** @type {(Child: Function, Parent: Function) => void} */
function inherits(Child, Parent) {
  if (Child === undefined || Child === null) throw invalidArgType('ctor', 'function', Child);
  if (Parent === undefined || Parent === null) throw invalidArgType('superCtor', 'function', Parent);
  if (Parent.prototype === undefined) throw invalidArgType('superCtor.prototype', 'object', undefined);
  Object.defineProperty(Child, 'super_', { value: Parent, writable: true, configurable: true });
  Object.setPrototypeOf(Child.prototype, Parent.prototype);
}

/** @type {Set<unknown>} */
const warnedOf = new Set();

/** @type {(original: Function, message: string, code?: string) => Function} */
function deprecate(original, message, code) {
  if (code !== undefined) validateString(code, 'code');
  /** @this {unknown} */
  function deprecated(/** @type {unknown[]} */ ...args) {
    if (!warnedOf.has(code ?? deprecated)) process.emitWarning(message, 'DeprecationWarning', code);
    warnedOf.add(code ?? deprecated);
    return new.target ? Reflect.construct(original, args, new.target) : original.apply(this, args);
  }
  deprecated.prototype = original.prototype;
  return Object.setPrototypeOf(deprecated, original);
}

/** @type {(section: string, onFirstUse?: (log: Function) => void) => Function} */
function debuglog(section, onFirstUse) {
  const enabled = (process.env.NODE_DEBUG ?? '').split(',').some((/** @type {string} */ pattern) => {
    const source = pattern
      .trim()
      .replace(/[^\w*]/g, '\\$&')
      .replaceAll('*', '.*');
    return new RegExp(`^${source}$`, 'i').test(section);
  });
  /** @type {(...args: unknown[]) => void} */
  const log = (...args) => {
    const notify = onFirstUse;
    onFirstUse = undefined;
    notify?.(log);
    if (enabled) process.stderr.write(`${section.toUpperCase()} ${process.pid}: ${format(...args)}\n`);
  };
  return Object.assign(log, { enabled });
}

/** @type {(styles: string | string[], text: string) => string} */
function styleText(styles, text) {
  validateString(text, 'text');
  const { colors, paint } = require('./internal/inspect-primitive');
  return [styles].flat().reduceRight((styled, style) => {
    if (!Object.hasOwn(colors, style)) throw invalidArgValue('format', style, 'must name a colour or style');
    return paint(styled, style);
  }, text);
}

const util = {
  _extend: Object.assign,
  callbackify,
  debuglog,
  deprecate,
  format,
  /** @type {(options: object, ...args: unknown[]) => string} */
  formatWithOptions(options, ...args) {
    validateObject(options, 'inspectOptions');
    return formatArguments(options, args);
  },
  /** @param {number} errno */
  getSystemErrorName: (errno) => binding('errno').describe(errno)[0],
  inherits,
  isArray: Array.isArray,
  promisify,
  styleText,
  /** @param {unknown} text */
  toUSVString: (text) => `${text}`.toWellFormed(),
};

defineRefusals(util, 'util', 'MIMEParams MIMEType aborted getSystemErrorMap parseArgs parseEnv');

module.exports = defineLazily(util, {
  inspect: () => require('./internal/inspect').inspect,
  isDeepStrictEqual: () => require('./internal/deep-equal').isDeepStrictEqual,
  stripVTControlCharacters: () => require('./internal/inspect-layout').stripEscapes,
  TextDecoder: () => require('./internal/text-codec').TextDecoder,
  TextEncoder: () => require('./internal/text-codec').TextEncoder,
  types: () => require('./util/types'),
});
