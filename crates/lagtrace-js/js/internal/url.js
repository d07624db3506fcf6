'use strict';
// The globals `URL` and `URLSearchParams`.

const native = binding('url');

/** @typedef {(value: unknown, options?: object) => string} Inspect */

const PARTS = 'href origin protocol username password host hostname port pathname search hash'.split(' ');
const SEARCH = PARTS.indexOf('search');
const inspectCustom = Symbol.for('nodejs.util.inspect.custom');

/** @param {unknown} value */
const text = (value) => `${value}`.toWellFormed();

/** @type {(parameters: URLSearchParams, query: string, url?: URL) => void} Changes to them then go to `url`. */
let replacePairs;

class URLSearchParams {
  /** @type {string[][]} */
  #pairs = [];
  /** @type {URL | undefined} */
  #url;

  static {
    replacePairs = (parameters, query, url) => {
      parameters.#pairs = native.parseQuery(query.replace(/^\?/, ''));
      parameters.#url = url;
    };
  }

  /** @param {any} source a query, a list of pairs or an object */
  constructor(source = '') {
    if (Object(source) !== source) replacePairs(this, text(source ?? ''));
    else
      this.#pairs = [...(source[Symbol.iterator] ? source : Object.entries(source))].map((pair) => [...pair].map(text));
    if (this.#pairs.every((pair) => pair.length === 2)) return;
    throw require('./errors').codedError(
      TypeError,
      'ERR_INVALID_TUPLE',
      'Each query pair must be an iterable [name, value] tuple',
    );
  }

  get size() {
    return this.#pairs.length;
  }

  /** @param {string[][]} pairs */
  #update(pairs) {
    this.#pairs = pairs;
    if (this.#url) Reflect.set(this.#url, 'search', this.toString());
  }

  /** @type {(name: unknown, value?: unknown) => (pair: string[]) => boolean} */
  #matcher(name, value) {
    return (pair) => pair[0] === text(name) && (value === undefined || pair[1] === text(value));
  }

  /** @type {(name: string, value: string) => void} */
  append(name, value) {
    this.#pairs.push([text(name), text(value)]);
    this.#update(this.#pairs);
  }

  /** @type {(name: string, value: string) => void} */
  set(name, value) {
    const first = this.#pairs.findIndex(this.#matcher(name));
    const others = this.#pairs.filter((pair) => !this.#matcher(name)(pair));
    this.#update(others.toSpliced(first < 0 ? others.length : first, 0, [text(name), text(value)]));
  }

  /** @type {(name: string, value?: string) => void} */
  delete(name, value) {
    this.#update(this.#pairs.filter((pair) => !this.#matcher(name, value)(pair)));
  }

  sort() {
    this.#update(this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  /** @param {string} name */
  get(name) {
    return this.#pairs.find(this.#matcher(name))?.[1] ?? null;
  }

  /** @param {string} name */
  getAll(name) {
    return this.#pairs.filter(this.#matcher(name)).map(([, value]) => value);
  }

  /** @type {(name: string, value?: string) => boolean} */
  has(name, value) {
    return this.#pairs.some(this.#matcher(name, value));
  }

  /** @type {(visit: (value: string, name: string, parameters: this) => void, receiver?: unknown) => void} */
  forEach(visit, receiver) {
    for (const [name, value] of this) visit.call(receiver, value, name, this);
  }

  keys() {
    return this.#pairs.map(([name]) => name).values();
  }

  values() {
    return this.#pairs.map(([, value]) => value).values();
  }

  entries() {
    return this.#pairs.map((pair) => [...pair]).values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return native.formatQuery(this.#pairs);
  }

  /** @type {(depth: number, options: object, inspect: Inspect) => string} */
  [inspectCustom](_, options, inspect) {
    const shown = this.#pairs.map((pair) => pair.map((part) => inspect(part, options)).join(' => '));
    return shown.length === 0 ? 'URLSearchParams {}' : `URLSearchParams { ${shown.join(', ')} }`;
  }
}

/** @type {(input: unknown, base?: unknown) => string[] | undefined} */
const tryParse = (input, base) => native.parse(text(input), base === undefined ? base : text(base));

/** @type {(input: unknown, base?: unknown) => string[]} */
function parse(input, base) {
  const parts = tryParse(input, base);
  if (parts) return parts;
  throw Object.assign(new TypeError('Invalid URL'), { code: 'ERR_INVALID_URL', input: text(input) });
}

class URL {
  #parts;
  /** @type {URLSearchParams | undefined} */
  #parameters;

  static {
    PARTS.forEach((name, index) => {
      Object.defineProperty(URL.prototype, name, {
        enumerable: true,
        get() {
          return this.#parts[index];
        },
        set(value) {
          this.#parts = name === 'href' ? parse(value) : (native.set(this.#parts[0], name, text(value)) ?? this.#parts);
          if (this.#parameters) replacePairs(this.#parameters, this.#parts[SEARCH], this);
        },
      });
    });
  }

  /** @type {(input: string, base?: string) => boolean} */
  static canParse(input, base) {
    return tryParse(input, base) !== undefined;
  }

  /**
   * @param {unknown} input
   * @param {unknown} [base]
   */
  constructor(input, base) {
    this.#parts = parse(input, base);
  }

  get searchParams() {
    if (!this.#parameters) replacePairs((this.#parameters = new URLSearchParams()), this.#parts[SEARCH], this);
    return this.#parameters;
  }

  toString() {
    return this.#parts[0];
  }

  get [Symbol.toStringTag]() {
    return 'URL';
  }

  toJSON() {
    return this.#parts[0];
  }

  /** @type {(depth: number, options: object, inspect: Inspect) => string} */
  [inspectCustom](_, options, inspect) {
    const names = PARTS.toSpliced(SEARCH + 1, 0, 'searchParams');
    return `URL ${inspect(Object.fromEntries(names.map((name) => [name, Reflect.get(this, name)])), options)}`;
  }
}

module.exports = { URL, URLSearchParams };
