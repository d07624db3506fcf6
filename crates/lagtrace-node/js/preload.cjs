// Runs in every Node that the recorded command starts, however old, so it uses no recent syntax.
'use strict';

/** @param {string} trace */
function record(trace) {
  const versions = process.versions;
  const other = ['electron', 'bun', 'deno'].filter(function (name) {
    return name in versions;
  })[0];
  if (other) throw new Error('it is ' + other + ', not Node');
  if (parseInt(versions.node, 10) < 20) throw new Error('the probe needs Node 20 or later');
  require('./loader.cjs').start({ trace: trace });
}

/**
 * @param {string} trace
 * @param {unknown} error
 */
function leaveCaveat(trace, error) {
  const reason = String(error instanceof Error ? error.message : error).split('\n')[0];
  const line = 'Node ' + process.versions.node + ' ran unrecorded: ' + reason.replace(/\.?$/, '.\n');
  try {
    require('fs').appendFileSync(trace + '/kept-caveats', line, { mode: 384 });
  } catch (unwritable) {
    void unwritable;
  }
}

const output = process.env.LAGTRACE_OUTPUT;
if (output) {
  try {
    record(output);
  } catch (error) {
    leaveCaveat(output, error);
  }
}
delete require.cache[__filename];
