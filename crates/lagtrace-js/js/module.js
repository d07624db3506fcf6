'use strict';

const { invalidArgValue } = require('./internal/errors');
const { isBuiltin } = require('./internal/modules/builtins');
const { Module, cache, requireFor } = require('./internal/modules/commonjs');
const { fromFileUrl } = require('./internal/modules/file-url');

/** @param {unknown} filename */
function createRequire(filename) {
  const text = String(filename);
  const path = text.startsWith('file:') ? fromFileUrl(text) : text;
  if (path.startsWith('/')) return requireFor(new Module(path));
  throw invalidArgValue('filename', filename, 'must be a file URL object, file URL string, or absolute path string');
}

const builtinModules = [...binding('modules').builtinNames];

module.exports = Object.assign(Module, { Module, _cache: cache, builtinModules, createRequire, isBuiltin });
