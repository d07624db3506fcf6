'use strict';
// The deprecated `multipleResolves` event. Promises are watched only once a program listens for it.

const { watchLateResolves } = binding('scheduling');
const { deprecate } = require('../../util');
const { emitFromLoop } = require('../lifecycle');

const warnOnce = deprecate(() => {}, 'The multipleResolves event has been deprecated.', 'DEP0160');

/** @type {(isReject: boolean, promise: Promise<unknown>, value: unknown) => void} */
function report(isReject, promise, value) {
  if (emitFromLoop('multipleResolves', 'multipleResolves', isReject ? 'reject' : 'resolve', promise, value)) warnOnce();
}

module.exports = { watch: () => watchLateResolves(report) };
