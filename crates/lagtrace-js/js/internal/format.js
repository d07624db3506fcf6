'use strict';
// `util.format`. Strings and numbers are handled here, so that most programs never load `inspect`.

/** @typedef {Partial<import('./inspect').Options> | undefined} Options */

/** @type {(value: unknown, options: Options) => string} */
function show(value, options) {
  const type = typeof value;
  if ((type === 'number' || type === 'boolean') && !options?.colors && !options?.numericSeparator) {
    return Object.is(value, -0) ? '-0' : `${value}`;
  }
  return require('./inspect').inspect(value, options);
}

/** @type {(value: unknown, options: Options) => string} */
const showPlain = (value, options) => show(value, { ...options, colors: false });

/** @param {any} object */
function describesItself(object) {
  let owner = object;
  const converters = ['toString', Symbol.toPrimitive].filter((key) => typeof object[key] === 'function');
  while (owner !== null && !converters.some((key) => Object.hasOwn(owner, key))) owner = Object.getPrototypeOf(owner);
  if (owner === null) return false;
  if (owner === object) return true;
  const Class = Object.hasOwn(owner, 'constructor') ? owner.constructor : undefined;
  const isOfTheLanguage =
    /\[native code\]/.test(`${Class}`) && !['Buffer', 'URL', 'URLSearchParams'].includes(Class.name);
  return !isOfTheLanguage;
}

/** @type {(convert: (value: any) => number) => (value: any, options: Options) => string} */
const numeric = (convert) => (value, options) => {
  if (typeof value === 'symbol') return 'NaN';
  return showPlain(typeof value === 'bigint' && convert !== parseFloat ? value : convert(value), options);
};

/** @type {Record<string, (value: any, options: Options) => string>} */
const SPECIFIERS = {
  s(value, options) {
    if (typeof value === 'number' || typeof value === 'bigint') return showPlain(value, options);
    if (typeof value !== 'object' || value === null || describesItself(value)) return String(value);
    return showPlain(value, { ...options, depth: 0, compact: 3 });
  },
  d: numeric(Number),
  i: numeric(parseInt),
  f: numeric(parseFloat),
  j(value) {
    try {
      return `${JSON.stringify(value)}`;
    } catch (error) {
      if (error instanceof TypeError && /circular/.test(error.message)) return '[Circular]';
      throw error;
    }
  },
  o: (value, options) => show(value, { ...options, showHidden: true, showProxy: true, depth: 4 }),
  O: show,
  c: () => '',
};

/**
 * @param {Options} options
 * @param {any[]} args
 */
function formatArguments(options, args) {
  if (args.length === 0) return '';
  let text = args[0];
  let next = 1;
  if (typeof text !== 'string') {
    text = show(text, options);
  } else if (args.length > 1 && text.includes('%')) {
    text = text.replace(/%[%sdifjoOc]/g, (match) => {
      if (match === '%%') return '%';
      return next < args.length ? SPECIFIERS[match[1]](args[next++], options) : match;
    });
  }
  for (; next < args.length; next++) {
    text += ` ${typeof args[next] === 'string' ? args[next] : show(args[next], options)}`;
  }
  return text;
}

/** @type {(...args: any[]) => string} */
const format = (...args) => formatArguments(undefined, args);

module.exports = { format, formatArguments };
