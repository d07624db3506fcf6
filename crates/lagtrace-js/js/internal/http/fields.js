'use strict';
// Checks that keep a program's header names and values from breaking out of their line.

const { codedError } = require('../errors');

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const NOT_FIELD_TEXT = /[^\t\x20-\x7e\x80-\xff]/;
const MAX_REMEMBERED = 1000;

/** @type {Map<unknown, string>} Good names, each with its lower case. A server uses the same few again and again. */
const knownNames = new Map();

/** @type {(name: any, label?: string) => string} Returns the name in lower case. */
function validateHeaderName(name, label = 'Header name') {
  let key = knownNames.get(name);
  if (key !== undefined) return key;
  if (typeof name !== 'string' || !TOKEN.test(name)) {
    throw codedError(TypeError, 'ERR_INVALID_HTTP_TOKEN', `${label} must be a valid HTTP token ["${name}"]`);
  }
  key = name.toLowerCase();
  if (knownNames.size < MAX_REMEMBERED) knownNames.set(name, key);
  return key;
}

/** @type {(name: string, value: any) => void} */
function validateHeaderValue(name, value) {
  if (value === undefined) {
    throw codedError(TypeError, 'ERR_HTTP_INVALID_HEADER_VALUE', `Invalid value "undefined" for header "${name}"`);
  }
  if (typeof value !== 'number' && NOT_FIELD_TEXT.test(value)) {
    throw codedError(TypeError, 'ERR_INVALID_CHAR', `Invalid character in header content ["${name}"]`);
  }
}

/** @type {(name: string, value: unknown) => string} */
function fieldLines(name, value) {
  if (!Array.isArray(value)) return `${name}: ${value}\r\n`;
  return name.toLowerCase() === 'cookie' ? fieldLines(name, value.join('; ')) : value.map((each) => fieldLines(name, each)).join('');
}

/** @type {(fields: any) => [string, any][]} From an object, a list of pairs, or names and values in turn. */
function fieldPairs(fields) {
  if (!Array.isArray(fields)) return Object.entries(fields);
  return Array.isArray(fields[0]) ? fields : fields.flatMap((name, i) => (i % 2 === 0 ? [[name, fields[i + 1]]] : []));
}

module.exports = { fieldLines, fieldPairs, validateHeaderName, validateHeaderValue };
