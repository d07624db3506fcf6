'use strict';
// Sets up the globals and runs the program's first script.

const { queueMicrotask } = binding('scheduling');
const { defineLazily } = require('./lazy');

/** @type {(names: string[], load: () => any) => Record<string, () => unknown>} */
const exportsOf = (names, load) => Object.fromEntries(names.map((name) => [name, () => load()[name]]));

/** @param {Record<string, () => unknown>} makers */
function defineHiddenGlobals(makers) {
  defineLazily(globalThis, makers);
  for (const name of Object.keys(makers)) Object.defineProperty(globalThis, name, { enumerable: false });
}

function defineGlobals() {
  Object.assign(globalThis, { global: globalThis, queueMicrotask });
  const timerFunctions = ['Timeout', 'Interval', 'Immediate'].flatMap((name) => [`set${name}`, `clear${name}`]);
  defineLazily(globalThis, {
    ...exportsOf(timerFunctions, () => require('../timers')),
    performance: () => require('../perf_hooks').performance,
    structuredClone: () => require('./structured-clone').structuredClone,
  });
  defineHiddenGlobals({
    ...exportsOf(['AbortController', 'AbortSignal'], () => require('./abort')),
    ...exportsOf(['CustomEvent', 'Event', 'EventTarget'], () => require('./event-target')),
    ...exportsOf(['TextDecoder', 'TextEncoder'], () => require('../util')),
    ...exportsOf(['URL', 'URLSearchParams'], () => require('./url')),
    Buffer: () => require('../buffer').Buffer,
    console: () => require('../console'),
    process: () => process,
  });
}

/**
 * @param {Resolved} script
 * @param {string[]} args
 * @returns {boolean} whether it is an ES module
 */
function start(script, args) {
  require('./stack').formatStacksAsV8();
  defineGlobals();
  require('../process').argv.push(script.path, ...args);
  return require('./modules/entry').runEntry(script);
}

module.exports = { start };
