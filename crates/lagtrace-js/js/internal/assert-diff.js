'use strict';
// The messages of failed comparisons.

const { inspect } = require('./inspect');

const ONE_ENTRY_A_LINE = {
  compact: false,
  customInspect: false,
  depth: 1000,
  maxArrayLength: null,
  sorted: true,
  getters: true,
};
const MAX_LINES = 50;

/** @param {unknown} value */
const show = (value) => inspect(value, ONE_ENTRY_A_LINE);

/**
 * Shortens a run of lines that both sides share.
 * @param {string[]} lines
 */
const context = (lines) => {
  const indented = lines.map((line) => `  ${line}`);
  return lines.length > 5 ? [...indented.slice(0, 2), '...', ...indented.slice(-2)] : indented;
};

/** @type {(mark: string, lines: string[]) => string[]} */
const marked = (mark, lines) => [
  ...lines.slice(0, MAX_LINES).map((line) => `${mark} ${line}`),
  ...(lines.length > MAX_LINES ? ['...'] : []),
];

/** @type {(actual: string[], expected: string[]) => string[]} */
function diffLines(actual, expected) {
  /** @type {(a?: string, b?: string) => boolean} */
  const same = (a, b) => a === b || a === `${b},` || b === `${a},`;
  let tail = 0;
  while (tail < Math.min(actual.length, expected.length) && actual.at(-1 - tail) === expected.at(-1 - tail)) tail++;
  const [left, right] = [actual.slice(0, actual.length - tail), expected.slice(0, expected.length - tail)];
  const lines = [];
  for (let start = 0, end = 0; start < Math.max(left.length, right.length); start = end) {
    const isShared = same(left[start], right[start]);
    while (end < Math.max(left.length, right.length) && same(left[end], right[end]) === isShared) end++;
    const [ours, theirs] = [left.slice(start, end), right.slice(start, end)];
    if (isShared) lines.push(...context(ours.map((line, i) => (line.length > theirs[i].length ? line : theirs[i]))));
    else lines.push(...marked('+', ours), ...marked('-', theirs));
  }
  return [...lines, ...context(actual.slice(left.length))];
}

/** @type {(title: string, actual: unknown, expected: unknown) => string} */
function difference(title, actual, expected) {
  const [left, right] = [show(actual), show(expected)];
  if (left === right) return `Values have same structure but are not reference-equal:\n\n${left}\n`;
  let pointer = '';
  if (!left.includes('\n') && !right.includes('\n')) {
    const isShort = left.length + right.length <= 12;
    if (isShort && Object(actual) !== actual && Object(expected) !== expected && actual !== expected) {
      return `${title}\n\n${left} !== ${right}\n`;
    }
    const column = left.split('').findIndex((char, i) => char !== right[i]);
    if (column > 2 && left.length + right.length < 80) pointer = `\n  ${' '.repeat(column)}^`;
  }
  const lines = diffLines(left.split('\n'), right.split('\n'));
  return `${title}\n+ actual - expected${lines.includes('...') ? ' ... Lines skipped' : ''}\n\n${lines.join('\n')}${pointer}`;
}

/** @type {(title: string, value: unknown) => string} */
function sameness(title, value) {
  const text = show(value);
  if (text.includes('\n')) return `${title}\n\n${text}\n`;
  return `${title}${text.length > 5 ? '\n\n' : ' '}${text}`;
}

/** @type {(operator: string | undefined, actual: unknown, expected: unknown) => string} */
function describeFailure(operator, actual, expected) {
  const byReference = Object(actual) === actual && Object(expected) === expected;
  switch (operator) {
    case 'strictEqual':
      return byReference
        ? difference('Expected "actual" to be reference-equal to "expected":', actual, expected)
        : difference('Expected values to be strictly equal:', actual, expected);
    case 'deepStrictEqual':
      return difference('Expected values to be strictly deep-equal:', actual, expected);
    case 'notStrictEqual':
      return byReference
        ? sameness('Expected "actual" not to be reference-equal to "expected":', actual)
        : sameness('Expected "actual" to be strictly unequal to:', actual);
    case 'notDeepStrictEqual':
      return sameness('Expected "actual" not to be strictly deep-equal to:', actual);
    case 'deepEqual':
      return `Expected values to be loosely deep-equal:\n\n${show(actual)}\n\nshould loosely deep-equal\n\n${show(expected)}`;
    case 'notDeepEqual':
      if (show(actual) === show(expected))
        return `Expected "actual" not to be loosely deep-equal to:\n\n${show(actual)}`;
      return `Expected values not to be loosely deep-equal:\n\n${show(actual)}\n\nshould not loosely deep-equal\n\n${show(expected)}`;
    default:
      return `${show(actual)} ${operator} ${show(expected)}`;
  }
}

module.exports = { describeFailure };
