'use strict';
// `console.table`.

const { invalidArgType } = require('./errors');
const { inspect } = require('./inspect');
const { displayWidth } = require('./inspect-layout');
const types = require('../util/types');

/** @param {string[][]} columns each with its heading first */
function draw(columns) {
  const widths = columns.map((cells) => cells.reduce((widest, cell) => Math.max(widest, displayWidth(cell)), 0));
  /** @type {(left: string, joint: string, right: string) => string} */
  const rule = (left, joint, right) => left + widths.map((width) => '─'.repeat(width + 2)).join(joint) + right;
  const [heading, ...rows] = columns[0].map((_, row) => {
    const cells = columns.map(({ [row]: cell = '' }, column) => cell + ' '.repeat(widths[column] - displayWidth(cell)));
    return `│ ${cells.join(' │ ')} │`;
  });
  return [rule('┌', '┬', '┐'), heading, rule('├', '┼', '┤'), ...rows, rule('└', '┴', '┘')].join('\n');
}

/**
 * @param {any} data
 * @param {string[] | undefined} only the properties to show
 * @param {object | undefined} options for `inspect`
 */
function table(data, only, options) {
  if (only !== undefined && !Array.isArray(only)) throw invalidArgType('properties', 'Array', only);
  /** @param {any} value */
  const cell = (value) => {
    const isWide =
      typeof value === 'object' && value !== null && !Array.isArray(value) && Object.keys(value).length > 2;
    return inspect(value, { depth: isWide ? -1 : 0, maxArrayLength: 3, breakLength: Infinity, ...options });
  };

  if (types.isMap(data) || types.isSet(data)) {
    const values = [...data.values()];
    const keys = types.isMap(data) ? [['Key', ...[...data.keys()].map(cell)]] : [];
    return draw([['(iteration index)', ...values.map((_, i) => cell(i))], ...keys, ['Values', ...values.map(cell)]]);
  }

  const index = ['(index)', ...Object.keys(data)];
  /** @type {Record<string, string[]>} */
  const columns = Object.create(null);
  const primitives = ['Values'];
  for (const key of only ?? []) columns[key] = [key];
  for (let row = 1; row < index.length; row++) {
    const item = data[index[row]];
    if (Object(item) !== item) {
      if (!only) primitives[row] = cell(item);
      continue;
    }
    for (const key of only ?? Object.keys(item)) {
      if (Object.hasOwn(item, key)) (columns[key] ??= [key])[row] = cell(item[key]);
    }
  }
  return draw([index, ...Object.values(columns), ...(primitives.length > 1 ? [primitives] : [])]);
}

module.exports = { table };
