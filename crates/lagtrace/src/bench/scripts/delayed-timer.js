'use strict';
// Sets a timer, and starts a read whose callback holds the loop. Arguments, in milliseconds: the
// timer's delay, how long the callback spins, and when the read starts.

const fs = require('fs');

const [delay, spin, readAt] = process.argv.slice(2).map(Number);
const start = performance.now();

/** @type {{ read_ms?: number, timer_ms?: number }} */
const result = {};

setTimeout(() => {
  result.timer_ms = performance.now() - start;
}, delay);

function read() {
  fs.readFile(__filename, () => {
    const landed = performance.now();
    result.read_ms = landed - start;
    // Once the timer has run there is nothing left to delay.
    while (result.timer_ms === undefined && performance.now() - landed < spin);
  });
}

if (readAt === 0) read();
else setTimeout(read, readAt);

process.once('beforeExit', () => console.log(JSON.stringify(result)));
