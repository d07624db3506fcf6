'use strict';
// Errors that carry Node's `code` and wording.

/** @typedef {Error & { code: string } & Record<string, any>} CodedError */

/** @type {(value: unknown, options?: object) => string} */
const inspect = (value, options) => require('./inspect').inspect(value, options);

/**
 * The lines of an error's stack, without those of the files that make errors.
 * @param {Error} error
 */
const callerFrames = (error) =>
  `${error.stack}`.split('\n').filter((line) => /^ {4}at (?!.*node:internal\/(errors|validators):)/.test(line));

/** @this {CodedError} */
function describeWithCode() {
  return `${this.name} [${this.code}]: ${this.message}`;
}

/**
 * @param {ErrorConstructor} Base
 * @param {string} code
 * @param {string} message
 * @returns {CodedError}
 */
function codedError(Base, code, message) {
  const error = new Base(message);
  const hidden = { writable: true, configurable: true };
  const frames = callerFrames(error);
  Object.defineProperties(error, {
    stack: { ...hidden, value: [`${error.name} [${code}]: ${message}`, ...frames].join('\n') },
    toString: { ...hidden, value: describeWithCode },
  });
  return Object.assign(error, { code });
}

/** @param {string} name */
function subject(name) {
  if (name.endsWith(' argument')) return name;
  return `"${name}" ${name.includes('.') ? 'property' : 'argument'}`;
}

/** @param {string[]} words */
function alternatives(words) {
  return words.length < 3 ? words.join(' or ') : `${words.slice(0, -1).join(', ')}, or ${words.at(-1)}`;
}

/** @param {any} value */
function received(value) {
  if (value === null || value === undefined) return `${value}`;
  if (typeof value === 'function') return `function ${value.name}`;
  if (typeof value === 'object') {
    return value.constructor?.name ? `an instance of ${value.constructor.name}` : inspect(value, { depth: -1 });
  }
  const shortened = typeof value === 'string' && value.length > 28 ? `${value.slice(0, 25)}...` : value;
  return `type ${typeof value} (${inspect(shortened)})`;
}

/**
 * @param {string} name
 * @param {string | string[]} expected `typeof` names in lower case, classes capitalised
 * @param {unknown} value
 */
function invalidArgType(name, expected, value) {
  const all = [expected].flat();
  const types = all.filter((type) => /^[a-z]+$/.test(type));
  const classes = all.filter((type) => /^[A-Z]\w*$/.test(type));
  const phrases = all.filter((type) => !types.includes(type) && !classes.includes(type));
  const wanted = [
    types.length > 0 && `${types.length > 1 && !types.includes('null') ? 'one of' : 'of'} type ${alternatives(types)}`,
    classes.length > 0 && `an instance of ${alternatives(classes)}`,
    ...phrases,
  ];
  const message = `The ${subject(name)} must be ${wanted.filter(Boolean).join(' or ')}. Received ${received(value)}`;
  return codedError(TypeError, 'ERR_INVALID_ARG_TYPE', message);
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function invalidArgValue(name, value, reason = 'is invalid') {
  const role = name.includes('.') ? 'property' : 'argument';
  const shown = inspect(value).replace(/^(.{128}).+/s, '$1...');
  return codedError(TypeError, 'ERR_INVALID_ARG_VALUE', `The ${role} '${name}' ${reason}. Received ${shown}`);
}

/**
 * @param {string} name
 * @param {string} range
 * @param {unknown} value
 */
function outOfRange(name, range, value) {
  const isLong = (Number.isInteger(value) || typeof value === 'bigint') && Math.abs(Number(value)) > 2 ** 32;
  const shown = inspect(value, { numericSeparator: isLong });
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${shown}`;
  return codedError(RangeError, 'ERR_OUT_OF_RANGE', message);
}

class AbortError extends Error {
  code = 'ABORT_ERR';
  name = 'AbortError';
}

/** @param {{ reason?: unknown }} [signal] */
function abortError(signal) {
  return new AbortError('The operation was aborted', signal && { cause: signal.reason });
}

/**
 * For a part of Node that this runtime leaves out.
 * @param {string} what
 */
function unsupported(what) {
  const message = `${what} is not part of lagtrace's built-in runtime; run the program with: lagtrace record -- node …`;
  return codedError(Error, 'ERR_NOT_SUPPORTED', message);
}

module.exports = {
  abortError,
  codedError,
  invalidArgType,
  invalidArgValue,
  outOfRange,
  received,
  unsupported,
};
