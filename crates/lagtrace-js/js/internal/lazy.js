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

/**
 * Gives a module the functions of Node's that it lacks, as functions that say so. The engine's own
 * "not a function" would not even name them.
 * @type {(target: object, moduleName: string, names: string) => void}
 */
function defineRefusals(target, moduleName, names) {
  const refusal = (/** @type {string} */ name) =>
    function refuse() {
      throw require('./errors').unsupported(`${moduleName}.${name}`);
    };
  for (const name of names.split(/\s+/)) Reflect.set(target, name, refusal(name));
}

module.exports = { defineLazily, defineRefusals };
