'use strict';

const { defineLazily } = require('./internal/lazy');
const { clearImmediate, clearInterval, clearTimeout, setImmediate, setInterval, setTimeout } = require('./internal/timers');

const promises = () => require('./timers/promises');
const enrolled = () => require('./internal/enrolled-timers');
const promisified = Symbol.for('nodejs.util.promisify.custom');
Object.defineProperty(setTimeout, promisified, { enumerable: true, get: () => promises().setTimeout });
Object.defineProperty(setImmediate, promisified, { enumerable: true, get: () => promises().setImmediate });

module.exports = defineLazily(
  { setTimeout, clearTimeout, setImmediate, clearImmediate, setInterval, clearInterval },
  {
    promises,
    _unrefActive: () => enrolled().unrefActive,
    active: () => enrolled().active,
    enroll: () => enrolled().enroll,
    unenroll: () => enrolled().unenroll,
  },
);
