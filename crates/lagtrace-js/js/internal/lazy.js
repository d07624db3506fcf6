'use strict';

/**
 * Gives `target` properties whose values are made on first use, so that a module loads only the parts in use.
 * @template {object} T
 * @template {Record<string, () => any>} M
 * @param {T} target
 * @param {M} makers
 * @returns {T & Record<keyof M, any>}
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
  return /** @type {any} */ (target);
}

module.exports = { defineLazily };
