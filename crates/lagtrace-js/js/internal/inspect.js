'use strict';
// `util.inspect`: walks a value, minding depth and cycles.

const { classOf, isProxy, proxyParts } = binding('types');
const { layOut } = require('./inspect-layout');
const { colors, paint, quote, showPrimitive, styles } = require('./inspect-primitive');
const { label, shapeOf } = require('./inspect-shapes');

/** @typedef {typeof defaultOptions & { stylize: (text: string, style: string) => string }} Options */

const custom = Symbol.for('nodejs.util.inspect.custom');
const { propertyIsEnumerable } = Object.prototype;

const defaultOptions = {
  showHidden: false,
  /** @type {number | null} */
  depth: 2,
  colors: false,
  customInspect: true,
  showProxy: false,
  /** @type {number | null} */
  maxArrayLength: 100,
  /** @type {number | null} */
  maxStringLength: 10_000,
  breakLength: 80,
  /** @type {number | boolean} */
  compact: 3,
  /** @type {boolean | ((a: string, b: string) => number)} */
  sorted: false,
  /** @type {boolean | 'get' | 'set'} */
  getters: false,
  numericSeparator: false,
};

/**
 * @param {object} value
 * @returns {string | null}
 */
function constructorName(value) {
  for (let owner = value; owner !== null; owner = Object.getPrototypeOf(owner)) {
    const Class = Object.getOwnPropertyDescriptor(owner, 'constructor')?.value;
    if (
      typeof Class === 'function' &&
      Class.name &&
      Object.prototype.isPrototypeOf.call(Class.prototype ?? {}, value)
    ) {
      return String(Class.name);
    }
  }
  const prototype = Object.getPrototypeOf(value);
  return prototype && `${classOf(value)} <${inspect(prototype, { depth: -1, customInspect: false })}>`;
}

class Inspector {
  /** @type {object[]} */
  #ancestors = [];
  /** @type {Map<object, number>} */
  #cycleNumbers = new Map();
  #indent = 0;
  /** The depth of the object that was opened last. */
  #latestDepth = 0;

  /** @param {Options} options */
  constructor(options) {
    this.options = options;
    this.maxItems = Math.max(options.maxArrayLength ?? Infinity, 0);
  }

  /**
   * @param {any} value
   * @returns {string}
   */
  show(value) {
    if (Object(value) !== value) return showPrimitive(value, this.options, this.#indent);
    let target = value;
    // Looking through a proxy keeps its traps from firing.
    while (isProxy(target)) {
      const parts = proxyParts(target);
      if (parts === undefined) return this.options.stylize('<Revoked Proxy>', 'special');
      if (this.options.showProxy) return `Proxy ${this.show(parts)}`;
      [target] = parts;
    }
    const describe = this.options.customInspect && target[custom];
    if (typeof describe === 'function' && describe !== inspect && target.constructor?.prototype !== target) {
      const depth = this.options.depth === null ? null : this.options.depth - this.#ancestors.length;
      const result = describe.call(value, depth, { ...this.options, depth }, inspect);
      if (result !== value) return typeof result === 'string' ? this.indentLines(result) : this.show(result);
    }
    if (!this.#ancestors.includes(target)) return this.#showObject(target);
    if (!this.#cycleNumbers.has(target)) this.#cycleNumbers.set(target, this.#cycleNumbers.size + 1);
    return this.options.stylize(`[Circular *${this.#cycleNumbers.get(target)}]`, 'special');
  }

  /** @param {unknown} value */
  showNested(value) {
    this.#indent += 2;
    const text = this.show(value);
    this.#indent -= 2;
    return text;
  }

  /**
   * A property's value, without calling its getter unless asked to.
   * @param {any} owner
   * @param {PropertyKey} key
   */
  showSlot(owner, key) {
    const { getters, stylize } = this.options;
    const { value, get, set } = Object.getOwnPropertyDescriptor(owner, key) ?? { value: owner[key] };
    if (!get && !set) return this.showNested(value);
    const accessors = [get && 'Getter', set && 'Setter'].filter(Boolean).join('/');
    if (!get || (getters !== true && getters !== (set ? 'set' : 'get'))) return stylize(`[${accessors}]`, 'special');
    try {
      const got = get.call(owner);
      return Object(got) === got ? `[${accessors}] ${this.showNested(got)}` : `[${accessors}: ${this.show(got)}]`;
    } catch (error) {
      return `[${accessors}: <Inspection threw (${Object(error).message})>]`;
    }
  }

  /** @param {string} text */
  indentLines(text) {
    return text.replaceAll('\n', `\n${' '.repeat(this.#indent)}`);
  }

  /** @param {object} value */
  ownKeys(value) {
    const keys = Reflect.ownKeys(value);
    return this.options.showHidden ? keys : keys.filter((key) => propertyIsEnumerable.call(value, key));
  }

  /**
   * The own keys that are no array index.
   * @param {any} list
   */
  namedKeys(list) {
    // Listing the keys of a long list would make a string of every index.
    if (list.length > 10_000) return [];
    const keys = Reflect.ownKeys(list);
    const lastIndex = keys.findLastIndex((key) => typeof key === 'string' && /^(0|[1-9]\d{0,8})$/.test(key));
    return keys.slice(lastIndex + 1).filter((key) => this.options.showHidden || propertyIsEnumerable.call(list, key));
  }

  /**
   * @param {object} owner
   * @param {string | symbol} key
   */
  #showKey(owner, key) {
    const { stylize } = this.options;
    if (typeof key === 'symbol') return `[${stylize(key.toString(), 'symbol')}]`;
    if (key === '__proto__') return "['__proto__']";
    if (Object.hasOwn(owner, key) && !propertyIsEnumerable.call(owner, key)) return `[${key}]`;
    return /^[A-Za-z_]\w*$/.test(key) ? key : stylize(quote(key), 'string');
  }

  /** @param {any} value */
  #showObject(value) {
    const { depth: maxDepth, sorted, stylize } = this.options;
    const name = constructorName(value);
    const rawTag = value[Symbol.toStringTag];
    const isNewTag = typeof rawTag === 'string' && rawTag !== '' && rawTag !== name;
    const tag = isNewTag && !propertyIsEnumerable.call(value, Symbol.toStringTag) ? ` [${rawTag}]` : '';
    const subject = { value, name, tag, inspector: this };
    const {
      base = '',
      style = '',
      prefix,
      isList,
      isEmpty,
      keys = this.ownKeys(value),
      entries: ownEntries,
    } = shapeOf(subject);
    const open = (prefix ? `${prefix} ` : '') + (isList ? '[' : '{');
    const close = isList ? ']' : '}';
    if (keys.length === 0 && (isEmpty || !ownEntries)) return base ? stylize(base, style) : open + close;

    const depth = this.#ancestors.length;
    if (maxDepth !== null && depth > maxDepth) {
      if (style === 'regexp') return stylize(base, style);
      const title = label(subject, classOf(value));
      return stylize(name === null ? title : `[${title}]`, 'special');
    }

    this.#latestDepth = depth;
    this.#ancestors.push(value);
    const items = ownEntries?.() ?? [];
    const properties = keys.map((key) => `${this.#showKey(value, key)}: ${this.showSlot(value, key)}`);
    this.#ancestors.pop();

    const order = typeof sorted === 'function' ? sorted : undefined;
    if (sorted) properties.sort(order);
    if (sorted && !isList) items.sort(order);
    const entries = items.concat(properties);
    const cycle = this.#cycleNumbers.get(value);
    const reference = cycle && stylize(`<ref *${cycle}>`, 'special');
    const isNumeric = (/** @type {string} */ _, /** @type {number} */ i) =>
      ['number', 'bigint'].includes(typeof value[i]);
    const list = isList
      ? { alignRight: entries.every(isNumeric), truncated: entries.length > this.maxItems }
      : undefined;
    const height = this.#latestDepth - depth;
    const block = { base: [reference, base].filter(Boolean).join(' '), open, close, entries, height, list };
    return layOut({ ...block, indent: this.#indent }, this.options);
  }
}

/**
 * @param {unknown} value
 * @param {any} [given] options, or `showHidden` in the old positional form
 * @param {[depth?: number | null, colors?: boolean]} positional
 * @returns {string}
 */
function inspect(value, given, ...positional) {
  const options = { ...defaultOptions, ...inspect.defaultOptions };
  if (positional[0] !== undefined) options.depth = positional[0];
  if (positional[1] !== undefined) options.colors = positional[1];
  Object.assign(options, typeof given === 'boolean' ? { showHidden: given } : given);
  /** @type {Options['stylize']} */
  const stylize = options.colors ? (text, style) => paint(text, styles[style]) : (text) => text;
  return new Inspector({ ...options, stylize }).show(value);
}
inspect.defaultOptions = defaultOptions;
inspect.custom = custom;
inspect.colors = colors;
inspect.styles = styles;

module.exports = { Inspector, inspect };
