'use strict';

const { isTerminal } = binding('process');
const { defineRefusals } = require('./internal/lazy');

/** @param {number} fd */
const isatty = (fd) => fd === (fd | 0) && isTerminal(fd);

module.exports = { isatty };
defineRefusals(module.exports, 'tty', 'ReadStream WriteStream');
