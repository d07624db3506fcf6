'use strict';

const { isDeepEqual, isDeepStrictEqual, looselyEqual } = require('./internal/deep-equal');
const { codedError, invalidArgType, invalidArgValue, received } = require('./internal/errors');
const { validateFunction, validateObject } = require('./internal/validators');

/**
 * @typedef {string | Error | undefined} Message
 * @typedef {{ actual?: unknown, expected?: unknown, operator?: string }} Facts
 * @typedef {{ error: any } | undefined} Outcome what a function threw or rejected with, if it did
 */

/** @type {(value: unknown) => string} */
const inspect = (value) => require('./internal/inspect').inspect(value);
/** @type {(facts: Facts) => string} */
const describe = (facts) =>
  require('./internal/assert-diff').describeFailure(facts.operator, facts.actual, facts.expected);

class AssertionError extends Error {
  /** @param {Facts & { message?: string }} options */
  constructor(options) {
    validateObject(options, 'options');
    const { message, actual, expected, operator } = options;
    super(String(message ?? describe(options)));
    const frames = `${this.stack}`
      .split('\n')
      .filter((line) => line.startsWith('    at ') && !line.includes('node:assert'));
    Object.defineProperty(this, 'name', { value: 'AssertionError', writable: true, configurable: true });
    this.generatedMessage = !message;
    this.code = 'ERR_ASSERTION';
    Object.assign(this, { actual, expected, operator });
    Object.assign(this, { stack: [`${this}`, ...frames].join('\n') });
  }

  toString() {
    return `${this.name} [${this.code}]: ${this.message}`;
  }
}

/**
 * @param {Facts} facts
 * @param {Message} message the caller's own
 * @param {string} [generated]
 */
function failure(facts, message, generated) {
  if (message instanceof Error) return message;
  return Object.assign(new AssertionError({ ...facts, message: message ?? generated }), { generatedMessage: !message });
}

/** @type {(operator: string, holds: (actual: any, expected: any) => boolean) => (...args: any[]) => void} */
const comparison =
  (operator, holds) =>
  (...args) => {
    if (args.length < 2) {
      throw codedError(TypeError, 'ERR_MISSING_ARGS', 'The "actual" and "expected" arguments must be specified');
    }
    const [actual, expected, message] = args;
    if (!holds(actual, expected)) throw failure({ actual, expected, operator }, message);
  };

/** @type {(operator: string, wanted: boolean) => (actual: any, expected: RegExp, message?: Message) => void} */
const matching = (operator, wanted) => (actual, expected, message) => {
  if (!(expected instanceof RegExp)) throw invalidArgType('regexp', 'RegExp', expected);
  if (typeof actual === 'string' && expected.test(actual) === wanted) return;
  const generated =
    typeof actual === 'string'
      ? badMatch(actual, expected, wanted)
      : invalidArgType('string', 'string', actual).message;
  throw failure({ actual, expected, operator }, message, generated);
};

/** @type {(text: string, pattern: RegExp, wanted: boolean) => string} */
const badMatch = (text, pattern, wanted) =>
  `The input ${wanted ? 'did' : 'was expected to'} not match the regular expression ${pattern}. Input:\n\n${inspect(text)}\n`;

/** Holds the compared properties of an error, under the name that the message shows. */
class Comparison {}

/**
 * Says how `error` falls short of a class, pattern, predicate or set of properties; `undefined` if it does not.
 * @type {(error: any, expected: any) => string | undefined}
 */
function mismatch(error, expected) {
  if (expected instanceof RegExp)
    return expected.test(String(error)) ? undefined : badMatch(String(error), expected, true);
  if (typeof expected === 'function') {
    if (expected.prototype !== undefined && error instanceof expected) return undefined;
    if (expected === Error || expected.prototype instanceof Error) {
      const got =
        error instanceof Error ? `"${error.name}"\n\nError message:\n\n${error.message}` : `"${inspect(error)}"`;
      return `The error is expected to be an instance of "${expected.name}". Received ${got}`;
    }
    const verdict = expected.call({}, error);
    if (verdict === true) return undefined;
    const caught = error instanceof Error ? `\n\nCaught error:\n\n${error}` : '';
    const name = expected.name ? `"${expected.name}" ` : '';
    return `The ${name}validation function is expected to return "true". Received ${inspect(verdict)}${caught}`;
  }
  if (Object(error) !== error) return describe({ actual: error, expected, operator: 'deepStrictEqual' });
  const [got, wanted] = [new Comparison(), new Comparison()];
  const keys = [...Object.keys(expected), ...(expected instanceof Error ? ['name', 'message'] : [])];
  if (keys.length === 0) throw invalidArgValue('error', expected, 'may not be an empty object');
  for (const key of keys) {
    const matches = typeof error[key] === 'string' && expected[key] instanceof RegExp && expected[key].test(error[key]);
    if (key in error) Reflect.set(got, key, error[key]);
    Reflect.set(wanted, key, matches ? error[key] : expected[key]);
  }
  return isDeepStrictEqual(got, wanted)
    ? undefined
    : describe({ actual: got, expected: wanted, operator: 'deepStrictEqual' });
}

/** @type {(error: any, message: string) => void} A string is the assertion's own message, never one to compare. */
function refuseAmbiguity(error, message) {
  if (error !== message && error?.message !== message) return;
  const what = `${error === message ? 'error' : 'error message'} "${message}"`;
  const text = `The "error/message" argument is ambiguous. The ${what} is identical to the message.`;
  throw codedError(TypeError, 'ERR_AMBIGUOUS_ARGUMENT', text);
}

/** @type {(operator: string, noun: string, outcome: Outcome, expected: any, message?: Message) => void} */
function expectError(operator, noun, outcome, expected, message) {
  if (typeof expected === 'string' && message === undefined) {
    if (outcome) refuseAmbiguity(outcome.error, expected);
    [expected, message] = [undefined, expected];
  }
  if (expected !== undefined && expected !== null && Object(expected) !== expected) {
    throw invalidArgType('error', ['function', 'Error', 'RegExp', 'Object'], expected);
  }
  if (outcome === undefined) {
    const name = expected?.name ? ` (${expected.name})` : '';
    throw failure({ expected, operator }, `Missing expected ${noun}${name}${message ? `: ${message}` : '.'}`);
  }
  const shortfall = expected && mismatch(outcome.error, expected);
  if (shortfall) throw failure({ actual: outcome.error, expected, operator }, message, shortfall);
}

/** @type {(operator: string, noun: string, outcome: Outcome, expected: any, message?: Message) => void} */
function expectNoError(operator, noun, outcome, expected, message) {
  if (outcome === undefined) return;
  if (typeof expected === 'string') [expected, message] = [undefined, expected];
  if (expected && typeof expected !== 'function' && !(expected instanceof RegExp)) {
    throw invalidArgType('expected', ['function', 'RegExp'], expected);
  }
  const { error } = outcome;
  if (expected && mismatch(error, expected)) throw error;
  const text = `Got unwanted ${noun}${message ? `: ${message}` : '.'}\nActual message: "${error?.message}"`;
  throw failure({ actual: error, expected, operator }, text);
}

/** @type {(run: () => unknown) => Outcome} */
function outcomeOf(run) {
  validateFunction(run, 'fn');
  try {
    run();
    return undefined;
  } catch (error) {
    return { error };
  }
}

/** @type {(source: any) => Promise<Outcome>} */
function rejectionOf(source) {
  const promise = typeof source === 'function' ? source() : source;
  if (typeof promise?.then === 'function' && typeof promise.catch === 'function')
    return promise.then(
      () => undefined,
      (/** @type {unknown} */ error) => ({ error }),
    );
  if (promise === source) throw invalidArgType('promiseFn', ['function', 'Promise'], source);
  const message = `Expected instance of Promise to be returned from the "promiseFn" function but got ${received(promise)}.`;
  throw codedError(TypeError, 'ERR_INVALID_RETURN_VALUE', message);
}

/** @type {(...args: [value?: unknown, message?: Message]) => void} */
function ok(...args) {
  const generated = args.length === 0 ? 'No value argument passed to `assert.ok()`' : undefined;
  if (!args[0]) throw failure({ actual: args[0], expected: true, operator: '==' }, args[1], generated);
}

const methods = {
  AssertionError,
  ok,
  equal: comparison('==', looselyEqual),
  notEqual: comparison('!=', (a, b) => !looselyEqual(a, b)),
  strictEqual: comparison('strictEqual', Object.is),
  notStrictEqual: comparison('notStrictEqual', (a, b) => !Object.is(a, b)),
  deepEqual: comparison('deepEqual', isDeepEqual),
  notDeepEqual: comparison('notDeepEqual', (a, b) => !isDeepEqual(a, b)),
  deepStrictEqual: comparison('deepStrictEqual', isDeepStrictEqual),
  notDeepStrictEqual: comparison('notDeepStrictEqual', (a, b) => !isDeepStrictEqual(a, b)),
  match: matching('match', true),
  doesNotMatch: matching('doesNotMatch', false),
  /** @type {(run: () => unknown, expected?: unknown, message?: Message) => void} */
  throws: (run, expected, message) => expectError('throws', 'exception', outcomeOf(run), expected, message),
  /** @type {(run: () => unknown, expected?: unknown, message?: Message) => void} */
  doesNotThrow: (run, expected, message) =>
    expectNoError('doesNotThrow', 'exception', outcomeOf(run), expected, message),
  /** @type {(source: unknown, expected?: unknown, message?: Message) => Promise<void>} */
  rejects: async (source, expected, message) =>
    expectError('rejects', 'rejection', await rejectionOf(source), expected, message),
  /** @type {(source: unknown, expected?: unknown, message?: Message) => Promise<void>} */
  doesNotReject: async (source, expected, message) =>
    expectNoError('doesNotReject', 'rejection', await rejectionOf(source), expected, message),
  /** @param {any[]} args a message, or in the deprecated form `actual, expected, message, operator` */
  fail(...args) {
    if (args.length < 2) throw failure({ operator: 'fail' }, args[0], 'Failed');
    const [actual, expected, message, operator = args.length === 2 ? '!=' : 'fail'] = args;
    throw failure({ actual, expected, operator }, message);
  },
  /** @param {any} actual */
  ifError(actual) {
    if (actual === undefined || actual === null) return;
    const text = typeof actual.message === 'string' ? actual.message || actual.constructor?.name : inspect(actual);
    throw failure({ actual, expected: null, operator: 'ifError' }, `ifError got unwanted exception: ${text}`);
  },
};

const strict = Object.assign(ok.bind(undefined), methods, {
  equal: methods.strictEqual,
  notEqual: methods.notStrictEqual,
  deepEqual: methods.deepStrictEqual,
  notDeepEqual: methods.notDeepStrictEqual,
});

module.exports = Object.assign(ok, methods, { strict: Object.assign(strict, { strict }) });
