'use strict';

// Read on the worker pool like a file, so a program that starts reading stays alive until the input has more or ends.
const stdin = require('../../fs').createReadStream('', { fd: 0, autoClose: false });

module.exports = { stdin: Object.assign(stdin, { isTTY: binding('process').isTerminal(0) || undefined }) };
