const { log } = console;
const firstFrames = (error, count) =>
  error.stack.split('\n').slice(0, count + 1).map((line) => line.replace(/:\d+(\)?)$/, '$1'));

class Refusal extends Error {}

function refuse() {
  throw new Refusal('no');
}

function rethrow() {
  try {
    refuse();
  } catch (error) {
    error.message = 'changed';
    throw error;
  }
}

try {
  rethrow();
} catch (error) {
  log(firstFrames(error, 2), Object.keys(error), Object.hasOwn(error, 'stack'));
  error.stack = undefined;
  log(error.stack);
}

function capture(target) {
  Error.captureStackTrace(target, capture);
  return target;
}
const caller = () => capture({ name: 'Plain', message: 'object' });
log(firstFrames(caller(), 1));

function readsNull(value) {
  return value.field;
}
try {
  readsNull(null);
} catch (error) {
  log(error.stack.startsWith('TypeError: '), firstFrames(error, 1)[1]);
}

const thrown = {};
try {
  throw thrown;
} catch {
  log(Object.getOwnPropertyNames(thrown));
}

const recurse = () => 1 + recurse();
try {
  recurse();
} catch (error) {
  log(firstFrames(error, 2));
}
const depth = (n) => (n === 0 ? 0 : 1 + depth(n - 1));
log(depth(9000));

const original = Error.prepareStackTrace;
Error.prepareStackTrace = (_, frames) => frames;
const [frame] = new Error().stack;
Error.prepareStackTrace = original;
log(frame.getFileName() === __filename, frame.getLineNumber(), frame.isEval(), typeof new Error().stack);
