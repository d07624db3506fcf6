'use strict';
// Runs an ES module that no `import` has asked for: the first script, or one that is required.

const { toFileUrl } = require('./file-url');

const native = binding('modules');

/** Starts the name of an ES module that stands in for a module of another kind. */
const FACADE = 'facade:';

let entryCount = 0;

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

module.exports = { FACADE, requireEsModule, startEsModule };
