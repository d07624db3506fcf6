'use strict';
// POSIX paths.

/**
 * @param {unknown} value
 * @returns {asserts value is string}
 */
function check(value, name = 'path') {
  if (typeof value !== 'string') require('./internal/validators').validateString(value, name);
}

/**
 * The names along a path, with `.` and `..` worked out. Only a relative path keeps leading `..`.
 * @param {string} text
 */
function segments(text) {
  /** @type {string[]} */
  const names = [];
  for (const name of text.split('/')) {
    if (name === '' || name === '.') continue;
    if (name !== '..') names.push(name);
    else if (names.length > 0 && names.at(-1) !== '..') names.pop();
    else if (text[0] !== '/') names.push(name);
  }
  return names;
}

/**
 * Splits off the last name; slashes at the end do not count.
 * @param {string} text
 */
function split(text) {
  let end = text.length;
  while (text[end - 1] === '/') end--;
  const start = end > 0 ? text.lastIndexOf('/', end - 1) + 1 : 0;
  const root = text[0] === '/' ? '/' : '';
  return { root, dir: start > 1 ? text.slice(0, start - 1) : root, base: text.slice(start, end) };
}

/** @param {string} base */
function extensionOf(base) {
  const dot = base.lastIndexOf('.');
  return dot > 0 && base !== '..' ? base.slice(dot) : '';
}

/** @param {string} text */
function normalize(text) {
  check(text);
  const body = segments(text).join('/');
  const tail = text.endsWith('/') ? '/' : '';
  return text[0] === '/' ? `/${body}${body && tail}` : (body || '.') + tail;
}

/** @param {string[]} parts */
function resolve(...parts) {
  let text = '';
  for (let i = parts.length - 1; i >= 0 && text[0] !== '/'; i--) {
    check(parts[i], `paths[${i}]`);
    if (parts[i] !== '') text = `${parts[i]}/${text}`;
  }
  return `/${segments(text[0] === '/' ? text : `${process.cwd()}/${text}`).join('/')}`;
}

const path = {
  sep: '/',
  delimiter: ':',
  normalize,
  resolve,

  /** @param {string[]} parts */
  join(...parts) {
    for (const part of parts) check(part);
    return normalize(parts.filter(Boolean).join('/'));
  },

  /** @param {string} text */
  isAbsolute(text) {
    check(text);
    return text[0] === '/';
  },

  /** @type {(from: string, to: string) => string} */
  relative(from, to) {
    check(from, 'from');
    check(to, 'to');
    const [source, target] = [segments(resolve(from)), segments(resolve(to))];
    let shared = 0;
    while (shared < source.length && source[shared] === target[shared]) shared++;
    return [...source.slice(shared).fill('..'), ...target.slice(shared)].join('/');
  },

  /** @param {string} text */
  dirname(text) {
    check(text);
    const { dir, base } = split(text);
    return dir === '/' && base !== '' && text[1] === '/' ? '//' : dir || '.';
  },

  /** @param {string} text */
  basename(text, suffix = '') {
    check(suffix, 'suffix');
    check(text);
    if (suffix === text) return '';
    const { base } = split(text);
    return base !== suffix && base.endsWith(suffix) ? base.slice(0, base.length - suffix.length) : base;
  },

  /** @param {string} text */
  extname(text) {
    check(text);
    return extensionOf(split(text).base);
  },

  /** @param {string} text */
  parse(text) {
    check(text);
    const { root, dir, base } = split(text);
    const ext = extensionOf(base);
    return { root, dir, base, ext, name: base.slice(0, base.length - ext.length) };
  },

  /** @param {{ root?: string, dir?: string, base?: string, name?: string, ext?: string }} parts */
  format(parts) {
    require('./internal/validators').validateObject(parts, 'pathObject');
    const { root, name, ext } = parts;
    const dir = parts.dir || root || '';
    const base = parts.base || (name || '') + (ext && ext[0] !== '.' ? '.' : '') + (ext || '');
    return dir === '' || dir === root ? dir + base : `${dir}/${base}`;
  },

  /** @param {string} text */
  toNamespacedPath: (text) => text,
};

module.exports = Object.defineProperty(Object.assign(path, { posix: path }), 'win32', {
  get() {
    throw require('./internal/errors').unsupported('path.win32');
  },
});
