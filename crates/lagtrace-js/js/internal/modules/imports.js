'use strict';
// ES modules. The engine links and runs them; it asks here where an import leads and what the source is.

const { load } = require('./commonjs');
const { fromFileUrl, toFileUrl } = require('./file-url');
const { folderOf, isEsModule, readSource } = require('./source');

const native = binding('modules');

/** Starts the name of an ES module that stands in for a module of another kind. */
const FACADE = 'facade:';

/** @type {Map<string, Resolved>} By the name under which the engine knows each module. */
const known = new Map();
let entryCount = 0;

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

/**
 * Links the module and runs it up to its first `await`. Going through an import lets the engine reuse one it has.
 * @param {string} path
 */
function startEsModule(path) {
  const source = `export * as namespace from ${JSON.stringify(toFileUrl(path))};`;
  const [importer, done] = native.evaluateModule(`${FACADE}${entryCount++}`, source);
  return { namespace: importer.namespace, done };
}

/** @param {string} path */
function requireEsModule(path) {
  const { namespace, done } = startEsModule(path);
  // A failure is thrown from here, and must not be reported a second time.
  done.catch(() => {});
  if (native.isFulfilled(done)) return 'module.exports' in namespace ? namespace['module.exports'] : namespace;
  const message = `require() cannot be used on ${path}, which has a top-level await. Use import() instead.`;
  throw require('../errors').codedError(Error, 'ERR_REQUIRE_ASYNC_MODULE', message);
}

module.exports = { fillMeta, requireEsModule, resolve, sourceOf, startEsModule };
