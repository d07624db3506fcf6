'use strict';
// How `inspect` shows primitives, and its colours.

/** @type {Record<string, [number, number]>} The codes that switch each style on and off. */
const colors = { reset: [0, 0], bold: [1, 22], dim: [2, 22], italic: [3, 23], underline: [4, 24], blink: [5, 25] };
Object.assign(colors, { inverse: [7, 27], hidden: [8, 28], strikethrough: [9, 29], gray: [90, 39], grey: [90, 39] });
['black', 'red', 'green', 'yellow', 'blue', 'magenta', 'cyan', 'white'].forEach((name, i) => {
  const background = `bg${name[0].toUpperCase()}${name.slice(1)}`;
  colors[name] = [30 + i, 39];
  colors[`${name}Bright`] = [90 + i, 39];
  colors[background] = [40 + i, 49];
  colors[`${background}Bright`] = [100 + i, 49];
});

/** @type {Record<string, string>} */
const styles = {
  bigint: 'yellow',
  boolean: 'yellow',
  date: 'magenta',
  module: 'underline',
  null: 'bold',
  number: 'yellow',
  regexp: 'red',
  special: 'cyan',
  string: 'green',
  symbol: 'green',
  undefined: 'grey',
};

/** @type {(text: string, color: string) => string} */
const paint = (text, color) => (colors[color] ? `\x1b[${colors[color][0]}m${text}\x1b[${colors[color][1]}m` : text);

/** @type {Record<string, string>} */
const ESCAPES = { '\b': '\\b', '\t': '\\t', '\n': '\\n', '\f': '\\f', '\r': '\\r', '\\': '\\\\' };

/** @param {string} text */
function quote(text) {
  const mark = ["'", '"', '`'].find((candidate) => !text.includes(candidate) && !(candidate === '`' && text.includes('${'))) ?? "'";
  const escaped = text.replace(/[\p{Cc}\p{Cs}\\']/gu, (char) => {
    if (char === "'") return mark === "'" ? "\\'" : char;
    const code = char.charCodeAt(0);
    if (code > 0xff) return `\\u${code.toString(16)}`;
    return ESCAPES[char] ?? `\\x${code.toString(16).toUpperCase().padStart(2, '0')}`;
  });
  return mark + escaped + mark;
}

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** @param {string} digits */
function separateThousands(digits) {
  if (digits.includes('e')) return digits;
  const [whole, fraction] = digits.split('.');
  return whole.replace(/\B(?=(\d{3})+$)/g, '_') + (fraction ? `.${fraction.replace(/\d{3}(?!$)/g, '$&_')}` : '');
}

/**
 * @param {any} value
 * @param {import('./inspect').Options} options
 * @param {number} indent
 */
function showPrimitive(value, options, indent) {
  const { stylize, maxStringLength, breakLength, compact, numericSeparator } = options;
  const type = value === null ? 'null' : typeof value;
  if (type === 'number' || type === 'bigint') {
    const digits = Object.is(value, -0) ? '-0' : `${value}`;
    return stylize((numericSeparator ? separateThousands(digits) : digits) + (type === 'bigint' ? 'n' : ''), type);
  }
  if (type !== 'string') return stylize(String(value), type);

  /** @type {string} */
  const text = value.slice(0, maxStringLength ?? Infinity);
  const rest = text.length < value.length ? `... ${counted(value.length - text.length, 'more character')}` : '';
  const isLong = compact !== true && text.length > 16 && text.length > breakLength - indent - 4;
  const lines = isLong ? text.split(/(?<=\n)/) : [text];
  return lines.map((line) => stylize(quote(line), 'string')).join(` +\n${' '.repeat(indent + 2)}`) + rest;
}

module.exports = { colors, counted, paint, quote, showPrimitive, styles };
