'use strict';
// Deep equality, strict and loose, for `assert` and `util.isDeepStrictEqual`.

const { classOf } = binding('types');
const { bytesOf } = require('./encodings');
const types = require('../util/types');

const { propertyIsEnumerable, toString } = Object.prototype;

/** @param {unknown} value */
const isObject = (value) => typeof value === 'object' && value !== null;

/** @type {(a: any, b: any) => boolean} */
// eslint-disable-next-line eqeqeq
const looselyEqual = (a, b) => a == b || Object.is(a, b);

class Comparison {
  /** @type {Map<object, object[]>} The pairs being compared; meeting one again is a cycle, which proves nothing wrong. */
  #open = new Map();

  /** @param {boolean} strict */
  constructor(strict) {
    this.strict = strict;
  }

  /**
   * @param {any} a
   * @param {any} b
   * @returns {boolean}
   */
  equal(a, b) {
    if (Object.is(a, b)) return true;
    if (!isObject(a) || !isObject(b)) return !this.strict && !isObject(a) && !isObject(b) && looselyEqual(a, b);
    if (this.strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
    if (toString.call(a) !== toString.call(b)) return false;

    const partners = this.#open.get(a) ?? [];
    if (partners.includes(b)) return true;
    partners.push(b);
    this.#open.set(a, partners);
    const result = this.#sameContents(a, b) && this.#sameProperties(a, b);
    partners.pop();
    if (partners.length === 0) this.#open.delete(a);
    return result;
  }

  /** @type {(a: any, b: any) => boolean} Compares what an object holds outside its enumerable properties. */
  #sameContents(a, b) {
    if (Array.isArray(a) || Array.isArray(b)) return Array.isArray(a) === Array.isArray(b) && a.length === b.length;
    if (a instanceof Error || b instanceof Error) {
      return ['name', 'message', 'cause', 'errors'].every((key) => this.equal(a[key], b[key]));
    }
    if (a[Symbol.toStringTag] === 'URL') return a.href === b.href;
    const kind = classOf(a);
    if (kind !== classOf(b)) return [kind, classOf(b)].every((name) => ['Object', 'Module'].includes(name));
    if (kind === 'Object') return true;
    if (kind === 'Date' || types.isBoxedPrimitive(a)) return Object.is(a.valueOf(), b.valueOf());
    if (kind === 'RegExp') return `${a}` === `${b}` && a.lastIndex === b.lastIndex;
    if (kind === 'Map' || kind === 'Set') return a.size === b.size && this.#sameMembers(a, b);
    if (!ArrayBuffer.isView(a) && !types.isAnyArrayBuffer(a)) return true;
    const byValue = !this.strict && kind.startsWith('Float');
    const [left, right] = byValue ? [a, b] : [bytesOf(a), bytesOf(b)];
    return (
      left.length === right.length &&
      left.every((/** @type {number} */ item, /** @type {number} */ i) => item === right[i])
    );
  }

  /** @type {(a: Map<unknown, unknown> | Set<unknown>, b: Map<unknown, unknown> | Set<unknown>) => boolean} */
  #sameMembers(a, b) {
    const unmatched = new Map(b.entries());
    const left = [...a.entries()].filter(([key, item]) => {
      return !(unmatched.has(key) && this.equal(item, unmatched.get(key)) && unmatched.delete(key));
    });
    return left.every(([key, item]) => {
      for (const [otherKey, otherItem] of unmatched) {
        if (
          this.equal(key, otherKey) &&
          (item === key ? this.equal(otherKey, otherItem) : this.equal(item, otherItem))
        ) {
          return unmatched.delete(otherKey);
        }
      }
      return false;
    });
  }

  /** @type {(a: any, b: any) => boolean} */
  #sameProperties(a, b) {
    /** @param {object} value */
    const keysOf = (value) =>
      this.strict ? Reflect.ownKeys(value).filter((key) => propertyIsEnumerable.call(value, key)) : Object.keys(value);
    // Listing the keys of a large typed array would make a string of every index.
    if (ArrayBuffer.isView(a) && a.byteLength > 10_000) return true;
    const keys = keysOf(a);
    return (
      keys.length === keysOf(b).length &&
      keys.every((key) => propertyIsEnumerable.call(b, key) && this.equal(a[key], b[key]))
    );
  }
}

module.exports = {
  looselyEqual,
  /** @type {(a: unknown, b: unknown) => boolean} */
  isDeepEqual: (a, b) => new Comparison(false).equal(a, b),
  /** @type {(a: unknown, b: unknown) => boolean} */
  isDeepStrictEqual: (a, b) => new Comparison(true).equal(a, b),
};
