'use strict';

const native = binding('process');

/** What the C library and the worker pool read from the real environment. */
const READ_NATIVELY = ['TZ', 'UV_THREADPOOL_SIZE'];

/** @param {unknown} value */
const toText = (value) => `${value}`.split('\0')[0];

/** @type {Record<string, string>} `process.env`, which turns whatever is stored in it into a string. */
const environment = new Proxy(native.environment(), {
  set(variables, name, value) {
    const [key, text] = [toText(name), toText(value)];
    if (key !== '') variables[key] = text;
    if (READ_NATIVELY.includes(key)) native.setVariable(key, text);
    return true;
  },

  deleteProperty(variables, name) {
    if (typeof name === 'string' && READ_NATIVELY.includes(name)) native.setVariable(name, undefined);
    return Reflect.deleteProperty(variables, name);
  },

  defineProperty(_variables, name, { value, writable, enumerable, configurable, get, set }) {
    if (writable && enumerable && configurable) return Reflect.set(environment, name, value);
    const fault =
      get || set
        ? 'does not accept an accessor(getter/setter) descriptor'
        : 'only accepts a configurable, writable, and enumerable data descriptor';
    throw require('../errors').codedError(TypeError, 'ERR_INVALID_OBJECT_DEFINE_PROPERTY', `'process.env' ${fault}`);
  },

  preventExtensions: () => false,
});

module.exports = { environment };
