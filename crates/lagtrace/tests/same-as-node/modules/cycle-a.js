exports.early = 1;
exports.fromB = require('./cycle-b');
