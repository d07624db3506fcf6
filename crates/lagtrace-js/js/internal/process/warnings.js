'use strict';

const { invalidArgType } = require('../errors');
const { validateString } = require('../validators');

/** @type {(message: string, details: Record<string, any>) => Error} */
function warningError(message, { type, code, detail, ctor }) {
  const warning = Object.assign(new Error(message), { name: type || 'Warning' });
  Object.assign(warning, code !== undefined && { code }, typeof detail === 'string' && { detail });
  Error.captureStackTrace(warning, ctor ?? emitWarning);
  return warning;
}

/**
 * A function may stand in for `type` or `code`, and an object of options for all three.
 * @type {(type: any, code: any, ctor: any) => Record<string, any>}
 */
function detailsOf(type, code, ctor) {
  if (typeof type === 'function') return { ctor: type };
  const isOptions = typeof type === 'object' && type !== null && !Array.isArray(type);
  const details = isOptions ? { ...type, type: type.type || undefined } : { type, code, ctor };
  if (details.type !== undefined) validateString(details.type, 'type');
  if (typeof details.code === 'function') return { ...details, code: undefined, ctor: details.code };
  if (details.code !== undefined) validateString(details.code, 'code');
  return details;
}

/** @type {(warning: string | Error, type?: unknown, code?: unknown, ctor?: unknown) => void} */
function emitWarning(warning, type, code, ctor) {
  const details = detailsOf(type, code, ctor);
  const error = typeof warning === 'string' ? warningError(warning, details) : warning;
  if (!(error instanceof Error)) throw invalidArgType('warning', ['Error', 'string'], warning);
  const isDeprecation = error.name === 'DeprecationWarning';
  if (isDeprecation && process.noDeprecation) return;
  process.nextTick(() => {
    if (isDeprecation && process.throwDeprecation) throw error;
    process.emit('warning', error);
  });
}

/** @param {any} warning */
function printWarning(warning) {
  if (!(warning instanceof Error) || process.env.NODE_NO_WARNINGS === '1') return;
  const { code, detail, name, stack } = /** @type {any} */ (warning);
  const isDeprecation = name === 'DeprecationWarning';
  if (isDeprecation && process.noDeprecation) return;
  const showsStack = process.traceProcessWarnings || (isDeprecation && process.traceDeprecation);
  const describe = typeof warning.toString === 'function' ? warning.toString : Error.prototype.toString;
  const text = (showsStack && stack) || describe.call(warning);
  const more = typeof detail === 'string' ? `\n${detail}` : '';
  process.stderr.write(`(node:${process.pid}) ${code ? `[${code}] ` : ''}${text}${more}\n`);
}

module.exports = { emitWarning, printWarning };
