'use strict';

const types = require('../util/types');
const { codedError } = require('./errors');

const ERROR_CLASSES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/** @param {unknown} value */
const uncloneable = (value) => new DOMException(`${String(value)} could not be cloned.`, 'DataCloneError');

/** @type {(value: any, clone: (value: unknown) => any) => object | undefined} For objects with no members to clone. */
function cloneLeaf(value, clone) {
  if (value instanceof Date) return new Date(value);
  if (value instanceof RegExp) return new RegExp(value);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof SharedArrayBuffer) return value;
  if (types.isBoxedPrimitive(value)) return Object(clone(value.valueOf()));
  if (value instanceof DataView) return new DataView(clone(value.buffer), value.byteOffset, value.byteLength);
  if (!ArrayBuffer.isView(value)) return undefined;
  const { buffer, byteOffset, length, [Symbol.toStringTag]: type } = /** @type {any} */ (value);
  return new /** @type {any} */ (globalThis)[type](clone(buffer), byteOffset, length);
}

/** @param {any} value */
function emptyLike(value) {
  if ([Promise, WeakMap, WeakSet, WeakRef].some((type) => value instanceof type)) throw uncloneable(value);
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (!(value instanceof Error)) return {};
  const error = new (ERROR_CLASSES.find((type) => type.name === value.name) ?? Error)(value.message);
  return Object.assign(error, { stack: value.stack });
}

/** @type {(original: unknown, options?: { transfer?: ArrayBuffer[] }) => unknown} */
function structuredClone(original, options) {
  if (arguments.length === 0) throw codedError(TypeError, 'ERR_MISSING_ARGS', 'The "value" argument must be specified');
  const copies = new Map();

  /** @type {(value: any) => any} */
  const clone = (value) => {
    if (typeof value === 'function' || typeof value === 'symbol') throw uncloneable(value);
    if (typeof value !== 'object' || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    const leaf = cloneLeaf(value, clone);
    /** @type {any} */
    const copy = leaf ?? emptyLike(value);
    copies.set(value, copy);
    if (leaf) return leaf;
    /** @type {(key: string, enumerable: boolean) => void} */
    const cloneMember = (key, enumerable) =>
      Object.defineProperty(copy, key, { value: clone(value[key]), enumerable, writable: true, configurable: true });
    if (value instanceof Map) value.forEach((member, key) => copy.set(clone(key), clone(member)));
    else if (value instanceof Set) value.forEach((member) => copy.add(clone(member)));
    else if (!(value instanceof Error)) Object.keys(value).forEach((key) => cloneMember(key, true));
    else if ('cause' in value) cloneMember('cause', false);
    return copy;
  };

  const copy = clone(original);
  for (const buffer of options?.transfer ?? []) buffer.transfer();
  return copy;
}

module.exports = { structuredClone };
