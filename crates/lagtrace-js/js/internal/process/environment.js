'use strict';

const variables = { ...binding('process').environment() };

/** @type {Record<string, string>} `process.env`, which turns whatever is stored in it into a string. */
const environment = new Proxy(variables, {
  set(target, name, value) {
    const [key, text] = [`${/** @type {string} */ (name)}`, `${value}`];
    if (key !== '') target[key] = text;
    return true;
  },

  defineProperty(_target, name, { value, writable, enumerable, configurable }) {
    if (writable && enumerable && configurable) return Reflect.set(environment, name, value);
    const message = "'process.env' only accepts a configurable, writable, and enumerable data descriptor";
    throw require('../errors').codedError(TypeError, 'ERR_INVALID_OBJECT_DEFINE_PROPERTY', message);
  },
});

module.exports = { environment };
