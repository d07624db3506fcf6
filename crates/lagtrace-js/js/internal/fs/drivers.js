'use strict';
// Runs an operation's system calls: at once, or one after another on the worker pool.

const native = binding('fs');
const { continueAs, workOf } = binding('trace');

/** @typedef {import('./operations').Call} Call */
/** @typedef {import('./operations').Steps} Steps */
/** @typedef {(error: any, ...values: any[]) => void} Callback */

const NAMES_TWO_PATHS = ['copyfile', 'link', 'rename', 'symlink'];
/** These open a file, work on it and close it. Only the last job's callback runs the program's function. */
const ENDS_WITH_CLOSE = ['appendFile', 'readFile', 'truncate', 'writeFile'];

/** @type {(steps: Steps, call: Call, result: unknown) => IteratorResult<Call>} */
function resume(steps, [syscall, path, dest], result) {
  if (typeof result !== 'number' || result >= 0) return steps.next(result);
  const paths = NAMES_TWO_PATHS.includes(syscall) ? [path, dest] : typeof path === 'string' ? [path] : [];
  return steps.throw(require('../system-error').fileError(result, syscall, ...paths));
}

/** @param {Steps} steps */
function runSync(steps) {
  let step = steps.next();
  while (!step.done) step = resume(steps, step.value, native.call(step.value));
  return step.value;
}

/**
 * Bad arguments throw at once; all else goes to `callback`.
 * @param {string} name the operation's
 * @param {Steps} steps
 * @param {Callback} callback
 * @param {Function} [site] the program's function, at whose line the jobs show in the trace
 */
function runOnPool(name, steps, callback, site = callback) {
  const kind = `fs.${name}`;
  const work = workOf(kind, site);
  const innerWork = ENDS_WITH_CLOSE.includes(name) ? workOf(`${kind}:step`, site) : work;
  /** @param {Call} call */
  const submit = (call) => {
    const jobWork = call[0] === 'close' ? work : innerWork;
    native.submit(call, jobWork, (result) => {
      let step;
      let failure = null;
      try {
        step = resume(steps, call, result);
      } catch (error) {
        failure = error;
      }
      if (step && !step.done) return submit(step.value);
      if (jobWork !== work) continueAs(kind, site);
      return step?.value === undefined ? callback(failure) : callback(null, step.value);
    });
  };
  try {
    submit(steps.next().value);
  } catch (error) {
    if (Object(error).code !== 'ABORT_ERR') throw error;
    process.nextTick(callback, error);
  }
}

/** @type {(name: string, steps: Steps) => Promise<any>} */
const runPromised = (name, steps) =>
  new Promise((resolve, reject) => runOnPool(name, steps, (error, value) => (error ? reject(error) : resolve(value))));

module.exports = { runOnPool, runPromised, runSync };
