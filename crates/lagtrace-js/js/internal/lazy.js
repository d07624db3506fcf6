'use strict';

/**
 * Gives `target` properties whose values are made on first use, so that a module loads only the parts in use.
 * @template {object} T
 * @param {T} target
 * @param {Record<string, () => unknown>} makers
 */
function defineLazily(target, makers) {
  for (const [name, make] of Object.entries(makers)) {
    /** @param {unknown} value */
    const set = (value) => {
      Object.defineProperty(target, name, { value, writable: true });
      return value;
    };
    Object.defineProperty(target, name, { get: () => set(make()), set, enumerable: true, configurable: true });
  }
  return target;
}

module.exports = { defineLazily };
