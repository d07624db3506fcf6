'use strict';

const { codedError, invalidArgType } = require('./internal/errors');
const { validateString } = require('./internal/validators');
const { defineRefusals } = require('./internal/lazy');
const { fromFileUrl, toFileUrl } = require('./internal/modules/file-url');
const { URL, URLSearchParams } = require('./internal/url');

/** @param {any} given */
function fileURLToPath(given) {
  const url = typeof given === 'string' ? new URL(given) : given;
  if (typeof url?.href !== 'string') throw invalidArgType('path', ['string', 'URL'], given);
  if (url.protocol !== 'file:') throw codedError(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  return fromFileUrl(url.pathname);
}

/** @param {string} path */
function pathToFileURL(path) {
  validateString(path, 'path');
  const absolute = require('./path').resolve(path);
  return new URL(toFileUrl(path.endsWith('/') && absolute !== '/' ? `${absolute}/` : absolute));
}

module.exports = { URL, URLSearchParams, fileURLToPath, pathToFileURL };
defineRefusals(module.exports, 'url', 'domainToASCII domainToUnicode format parse resolve urlToHttpOptions');
