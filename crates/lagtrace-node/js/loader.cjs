'use strict';

const timers = require('./timers.cjs');

/**
 * The functions of the shared library. All but `start` do nothing while there is no recording.
 *
 * @typedef {object} Native
 * @property {(trace: string, script: string, lifeline: string, major: number, timerNow: number) => string} start
 *   Returns why it could not start, or an empty string.
 * @property {(sentence: string) => void} caveat
 * @property {() => number} now
 * @property {(callback: unknown) => number} lineThatSets A number for the line that is setting a timer.
 * @property {(callback: unknown, due: number, period: number, repeats: number, line: number) => void} timer
 * @property {(callback: unknown, queued: number) => void} immediate
 * @property {() => void} returned
 */

/**
 * Starts to record this thread's loop, or throws.
 *
 * @param {object} options
 * @param {string} [options.trace] When attaching, the trace's folder.
 * @param {string} [options.lifeline] When attaching, the socket whose closing ends the recording.
 * @param {timers.Lists} [options.lists] When attaching, Node's lists of the timers that are set.
 * @param {NodeJS.Process} [options.process] When attaching, since the program may have taken the global name.
 */
function start({ trace = '', lifeline = '', lists, process = globalThis.process }) {
  const library = { exports: /** @type {Native} */ ({}) };
  process.dlopen(library, `${__dirname}/probe.node`);
  const native = library.exports;

  const script = '_eval' in process ? '' : (process.argv[1] ?? '');
  const timerNow = timers.now();
  const refusal = native.start(trace, script, lifeline, parseInt(process.versions.node), timerNow);
  if (refusal) throw new Error(refusal);

  if (Number.isNaN(timerNow) || !timers.observe(native, lifeline !== '')) {
    native.caveat('Timers and immediates were not told apart, and their lateness is unknown.');
  } else if (lists) {
    timers.adopt(lists);
  } else if (lifeline) {
    native.caveat('Timers that were set before attaching were not told apart.');
  }
}

module.exports = { start };

// The program may list its modules.
delete require.cache[__filename];
delete require.cache[require.resolve('./timers.cjs')];
