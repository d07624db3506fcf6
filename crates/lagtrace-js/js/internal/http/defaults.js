'use strict';

const { defineLazily } = require('../lazy');

/** A program may replace the agent, as `http.globalAgent`. */
module.exports = defineLazily(
  { maxHeaderSize: 16 * 1024 },
  { globalAgent: () => new (require('./agent').Agent)({ keepAlive: true, timeout: 5000 }) },
);
