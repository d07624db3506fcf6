'use strict';
// Runs the program's first script.

const { load } = require('./commonjs');
const { isEsModule, placeOfSyntaxError } = require('./source');

/**
 * Runs `prepare`, which runs none of the first script. A syntax error from it ends the process with one line.
 * @template T
 * @param {() => T} prepare
 */
function refusingBadSyntax(prepare) {
  try {
    return prepare();
  } catch (error) {
    const place = placeOfSyntaxError(error);
    if (place) binding('process').refuse(`${place.file}:${place.line}:${place.column}: ${error}`);
    throw error;
  }
}

/**
 * As on Node, an ES module's body runs inside a promise job, so its own jobs come before its ticks.
 * @param {string} path
 */
async function runEsModule(path) {
  const { state, uncaught } = require('../lifecycle');
  state.isAwaitingEntry = true;
  await undefined;
  binding('trace').continueAsScript(path);
  try {
    await refusingBadSyntax(() => require('./es-module').startEsModule(path)).done;
    state.isAwaitingEntry = false;
  } catch (error) {
    state.isAwaitingEntry = false;
    uncaught(error, 'unhandledRejection');
  }
}

/** @param {Resolved} script */
function runEntry(script) {
  const isModule = refusingBadSyntax(() => isEsModule(script));
  if (isModule) runEsModule(script.path);
  else load(script, null);
  return isModule;
}

module.exports = { runEntry };
