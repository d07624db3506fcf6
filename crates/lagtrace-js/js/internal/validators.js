'use strict';
// Checks of arguments, which throw Node's errors.

const { invalidArgType, outOfRange, unsupported } = require('./errors');

/** @type {(options: Record<string, unknown>, names: string[]) => void} For options that must not be ignored. */
function refuseOptions(options, names) {
  for (const name of names) if (options[name]) throw unsupported(`The option "${name}"`);
}

/**
 * @param {string} type
 * @returns {(value: unknown, name: string) => void}
 */
const typeValidator = (type) => (value, name) => {
  if (typeof value !== type) throw invalidArgType(name, type, value);
};

const validateBoolean = typeValidator('boolean');
const validateFunction = typeValidator('function');
const validateString = typeValidator('string');

/**
 * @param {any} value
 * @param {string} name
 */
function validateNumber(value, name, min = -Infinity, max = Infinity) {
  if (typeof value !== 'number') throw invalidArgType(name, 'number', value);
  if (value >= min && value <= max) return;
  const limits = [min > -Infinity && `>= ${min}`, max < Infinity && `<= ${max}`].filter(Boolean);
  if (limits.length > 0) throw outOfRange(name, limits.join(' && '), value);
}

/**
 * @param {any} value
 * @param {string} name
 */
function validateInteger(value, name, min = Number.MIN_SAFE_INTEGER, max = Number.MAX_SAFE_INTEGER) {
  if (typeof value === 'number' && !Number.isInteger(value)) throw outOfRange(name, 'an integer', value);
  validateNumber(value, name, min, max);
}

/**
 * @param {unknown} value
 * @param {string} name
 */
function validateObject(value, name) {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) throw invalidArgType(name, 'object', value);
}

/**
 * Accepts `undefined`, as a signal is always optional.
 * @param {unknown} signal
 * @param {string} name
 */
function validateAbortSignal(signal, name) {
  if (signal === undefined || (typeof signal === 'object' && signal !== null && 'aborted' in signal)) return;
  throw invalidArgType(name, 'AbortSignal', signal);
}

module.exports = {
  refuseOptions,
  validateAbortSignal,
  validateBoolean,
  validateFunction,
  validateInteger,
  validateNumber,
  validateObject,
  validateString,
};
