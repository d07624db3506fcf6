'use strict';
// The engine links and runs ES modules. It asks here where an import leads and what the source is.

const { load } = require('./commonjs');
const { FACADE } = require('./es-module');
const { fromFileUrl, toFileUrl } = require('./file-url');
const { folderOf, isEsModule, readSource } = require('./source');

const native = binding('modules');

/** @type {Map<string, Resolved>} By the name under which the engine knows each module. */
const known = new Map();

/** @type {(specifier: string, importer: string) => Resolved} */
function find(specifier, importer) {
  const from = known.get(importer)?.path ?? importer;
  const isUrl = /^(file:|\.{0,2}\/)/.test(specifier);
  const target = isUrl ? fromFileUrl(specifier.replace(/[?#].*/, '')) : specifier;
  const resolved = native.resolve(target, from.startsWith('/') ? folderOf(from) : process.cwd(), true);
  if (resolved) return resolved;
  const message = `Cannot find ${isUrl ? 'module' : 'package'} '${specifier}' imported from ${from}`;
  throw require('../errors').codedError(Error, 'ERR_MODULE_NOT_FOUND', message);
}

/** @type {(specifier: string, importer: string) => string} */
function resolve(specifier, importer) {
  const resolved = find(specifier, importer);
  // As on Node, a query makes another instance of the same file.
  const name = resolved.path + (/^(?:file:|\.{0,2}\/)[^?#]*(.*)/.exec(specifier)?.[1] ?? '');
  if (known.has(name)) return name;
  const finalName = known.has(FACADE + name) || !isEsModule(resolved) ? FACADE + name : name;
  known.set(finalName, resolved);
  return finalName;
}

/** @param {Resolved} resolved */
function namesOf(resolved) {
  if (resolved.format === 'builtin') return Object.keys(load(resolved));
  const isCode = resolved.format !== 'json' && resolved.format !== 'binary';
  return isCode ? require('./export-names').exportNames(resolved.path) : [];
}

/** @param {string} name */
function sourceOf(name) {
  const resolved = /** @type {Resolved} */ (known.get(name));
  if (!name.startsWith(FACADE)) return readSource(resolved.path);
  const names = namesOf(resolved).filter((key) => key !== 'default');
  const named = names.map((key, index) => {
    const quoted = JSON.stringify(key);
    return `const _${index} = all?.[${quoted}]; export { _${index} as ${quoted} };`;
  });
  return `const all = import.meta.load(); export default all; ${named.join('')}`;
}

/** @type {(name: string, meta: object) => void} */
function fillMeta(name, meta) {
  const resolved = /** @type {Resolved} */ (known.get(name));
  const { path } = resolved;
  if (name.startsWith(FACADE)) {
    Object.assign(meta, { load: () => load(resolved) });
    return;
  }
  /** @param {string} specifier */
  const resolve = (specifier) => {
    const found = find(specifier, name);
    return found.format === 'builtin' ? found.path : toFileUrl(found.path);
  };
  Object.assign(meta, { dirname: folderOf(path), filename: path, resolve, url: toFileUrl(path) });
}

module.exports = { fillMeta, resolve, sourceOf };
