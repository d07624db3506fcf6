'use strict';

const requests = require('./requests.cjs');
const timers = require('./timers.cjs');

/**
 * The functions of the shared library. All but `start` do nothing while there is no recording.
 *
 * @typedef {object} Native
 * @property {(trace: string, script: string, lifeline: string, major: number, timerNow: number) => string} start
 *   Returns why it could not start, or an empty string.
 * @property {(sentence: string) => void} caveat
 * @property {(callback: unknown) => number} lineThatSets A number for the line that is setting a timer.
 * @property {(callback: unknown, due: number, period: number, repeats: number, line: number, request: number) => void} timer
 * @property {(asyncId: number) => void} queued An immediate has been set.
 * @property {(callback: unknown, asyncId: number) => void} immediate
 * @property {() => void} returned
 * @property {(review: (fd: number) => number, sample: unknown, source: string) => number} watchRequests
 * @property {(ending: string) => string} filesEndingIn Of the scripts that have run, with NUL between them.
 * @property {(word: string) => number} isPathWord
 * @property {(text: string) => number} numberOf
 * @property {() => ArrayBuffer | undefined} jobProgress Its first or fifth integer changes as each promise job begins.
 * @property {(fd: number) => void} accepted
 * @property {(fd: number, protocol: number, method: number, url: string) => number} requestStarts
 *   The request's number, which is negative if its callback has brought one before.
 * @property {(request: number, template: number, status: number, ending: number, traceparent: unknown) => void} requestEnds
 * @property {(request: number, template: number, status: number) => void} routed
 * @property {(request: number) => void} streamEnds
 * @property {(name: string) => number} nameWork The number of the job that it begins, or 0.
 * @property {(request: number) => void} enter
 * @property {() => number} current
 * @property {() => number} starter The current request, which is starting something.
 * @property {() => number | undefined} ownerOfJob The current request, if a promise job is running.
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
  requests.observe(native, process, lifeline !== '');
}

module.exports = { start };

// The program may list its modules.
for (const name of ['loader', 'context', 'requests', 'routes', 'timers']) {
  delete require.cache[`${__dirname}/${name}.cjs`];
}
