// Prints its process id, and then a dot from each of a number of callbacks.
const fs = require('node:fs');

let left = Number(process.env.CALLBACKS);
function step() {
  fs.writeSync(1, '.');
  if (--left > 0) setImmediate(step);
}
fs.writeSync(1, `pid ${process.pid}\n`);
setImmediate(step);
