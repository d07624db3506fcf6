'use strict';

const { isBuiltin, loadBuiltin } = require('./builtins');
const { compileCommonJs, folderOf, readSource } = require('./source');

const native = binding('modules');
const errors = () => require('../errors');
const validators = () => require('../validators');

/** @type {Record<string, Module>} */
const cache = Object.create(null);
/** @type {Module | undefined} */
let main;

class Module {
  /** @type {any} */
  exports = {};
  loaded = false;
  /** @type {Module[]} */
  children = [];
  #parent;

  /**
   * @param {string} filename
   * @param {Module | null} [parent]
   */
  constructor(filename, parent) {
    this.id = filename;
    this.path = folderOf(filename);
    this.filename = filename;
    this.#parent = parent;
  }

  get parent() {
    return this.#parent;
  }

  get paths() {
    const folders = this.path.split('/').map((_, depth, names) => names.slice(0, depth + 1).join('/'));
    return folders.filter((folder) => !folder.endsWith('/node_modules')).map((folder) => `${folder}/node_modules`).reverse();
  }

  /** @param {string} id */
  require(id) {
    return isBuiltin(id) ? loadBuiltin(id) : load(resolveFrom(this, id, [this.path]), this);
  }
}

/** @type {(module: Module, id: string, folders: string[]) => Resolved} */
function resolveFrom(module, id, folders) {
  if (typeof id !== 'string') validators().validateString(id, 'id');
  if (id === '') throw errors().invalidArgValue('id', id, 'must be a non-empty string');
  for (const folder of folders) {
    const resolved = native.resolve(id, folder, false);
    if (resolved) return resolved;
  }
  const requireStack = [];
  for (let /** @type {Module | null | undefined} */ at = module; at; at = at.parent) requireStack.push(at.filename);
  const message = [`Cannot find module '${id}'\nRequire stack:`, ...requireStack].join('\n- ');
  throw Object.assign(new Error(message), { code: 'MODULE_NOT_FOUND', requireStack });
}

/** @param {Module} module */
function requireFor(module) {
  /** @type {(id: string, options?: { paths?: string[] }) => string} */
  const resolve = (id, options) => {
    const folders = options?.paths?.map((folder) => require('../../path').resolve(folder));
    const { path, format } = resolveFrom(module, id, folders ?? [module.path]);
    return format === 'builtin' ? id : path;
  };
  return Object.assign((/** @type {string} */ id) => module.require(id), { resolve, main, cache });
}

/** @param {string} file */
function parseJson(file) {
  try {
    return JSON.parse(readSource(file));
  } catch (error) {
    if (error instanceof SyntaxError) throw new SyntaxError(`${file}: ${error.message}`);
    throw error;
  }
}

/** @type {(module: Module, resolved: Resolved) => void} */
function evaluate(module, resolved) {
  if (resolved.format === 'binary') throw errors().unsupported(`Loading ${resolved.path}`);
  if (resolved.format === 'json') {
    module.exports = parseJson(resolved.path);
    return;
  }
  const wrapper = compileCommonJs(resolved);
  if (wrapper) wrapper.call(module.exports, module.exports, requireFor(module), module, module.filename, module.path);
  else module.exports = require('./es-module').requireEsModule(resolved.path);
}

/**
 * @param {Resolved} resolved
 * @param {Module | null} [parent] `null` for the program's first script, and nothing for an `import`
 */
function load(resolved, parent) {
  if (resolved.format === 'builtin') return loadBuiltin(resolved.path);
  const known = cache[resolved.path];
  const module = known ?? new Module(resolved.path, parent);
  if (parent && !parent.children.includes(module)) parent.children.push(module);
  if (known) return known.exports;
  if (parent === null) main = Object.assign(module, { id: '.' });
  cache[resolved.path] = module;
  try {
    evaluate(module, resolved);
    module.loaded = true;
  } finally {
    if (!module.loaded) delete cache[resolved.path];
    if (!module.loaded && parent) parent.children = parent.children.filter((child) => child !== module);
  }
  return module.exports;
}

const mainModule = () => main;

module.exports = { Module, cache, load, mainModule, requireFor };
