'use strict';
// Reading and compiling a file, whichever way it is loaded.

const native = binding('modules');

const WRAPPER = 'function (exports, require, module, __filename, __dirname) {';

/** @param {string} file */
const folderOf = (file) => file.slice(0, file.lastIndexOf('/')) || '/';

/**
 * Without a byte order mark, and with a shebang turned into a comment.
 * @param {string} file
 */
function readSource(file) {
  const text = native.read(file);
  const source = text.startsWith('\ufeff') ? text.slice(1) : text;
  return source.startsWith('#!') ? `//${source.slice(2)}` : source;
}

/**
 * Where the parser gave up, if that is what `error` is about.
 * @param {unknown} error
 */
function placeOfSyntaxError(error) {
  const found = error instanceof SyntaxError && /^ {4}at (\/.*):(\d+):(\d+)$/.exec(`${error.stack}`.split('\n')[1]);
  return found ? { file: found[1], line: Number(found[2]), column: Number(found[3]) } : undefined;
}

/**
 * A missing or extra brace is matched against the wrapper's, which moves the error. The bare source shows where it is.
 * @type {(source: string, path: string) => unknown}
 */
function errorWithoutWrapper(source, path) {
  try {
    return native.checkSyntax(source, path);
  } catch (/** @type {any} */ error) {
    if (error.message.endsWith("''")) error.message = 'unexpected end of input';
    return error.message.includes('return not in a function') ? undefined : error;
  }
}

/** @type {Map<string, Function | undefined>} Holds a result from when a file's kind is asked until it is run. */
const compiledAhead = new Map();

/**
 * The file's code inside the CommonJS wrapper, or nothing if it is an ES module.
 * @param {Resolved} resolved
 * @returns {Function | undefined}
 */
function compileCommonJs({ path, format }) {
  if (format === 'module') return undefined;
  const compiled = compiledAhead.get(path);
  if (compiledAhead.delete(path)) return compiled;
  const source = readSource(path);
  try {
    // The engine takes a first line of 0 for 1, so the wrapper starts at -1 to have the source start at 1.
    return native.evaluate(`(\n${WRAPPER}\n${source}\n})`, path, -1);
  } catch (error) {
    const line = source.split('\n')[(placeOfSyntaxError(error)?.line ?? 0) - 1] ?? '';
    if (format === undefined && /\b(import|export|await)\b/.test(line)) return undefined;
    throw (error instanceof SyntaxError && errorWithoutWrapper(source, path)) || error;
  }
}

/** @param {Resolved} resolved */
function isEsModule(resolved) {
  if (resolved.format !== undefined && resolved.format !== 'commonjs') return resolved.format === 'module';
  const compiled = compileCommonJs(resolved);
  compiledAhead.set(resolved.path, compiled);
  return compiled === undefined;
}

module.exports = { compileCommonJs, folderOf, isEsModule, placeOfSyntaxError, readSource };
