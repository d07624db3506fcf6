'use strict';

const { codedError } = require('../errors');
const { validateNumber, validateObject } = require('../validators');

const native = binding('process');

/** @param {{ user: number, system: number }} [since] */
function cpuUsage(since) {
  const [user, system] = native.cpuTime();
  if (!since) return { user, system };
  validateObject(since, 'prevValue');
  for (const [field, value] of Object.entries({ user: since.user, system: since.system })) {
    validateNumber(value, `prevValue.${field}`);
    if (value >= 0 && value <= Number.MAX_SAFE_INTEGER) continue;
    const message = `The property 'prevValue.${field}' is invalid. Received ${value}`;
    throw codedError(RangeError, 'ERR_INVALID_ARG_VALUE', message);
  }
  return { user: user - since.user, system: system - since.system };
}

/** QuickJS keeps no spare heap, and does not count buffers apart. */
function memoryUsage() {
  const heap = native.heapBytes();
  return { rss: native.residentBytes(), heapTotal: heap, heapUsed: heap };
}
memoryUsage.rss = native.residentBytes;

module.exports = { cpuUsage, memoryUsage };
