'use strict';
// The timers workload of src/workload.rs on Node. Its start-up is timed apart and taken off.

const [count, durations] = process.argv.slice(3).map(Number);
let left = count;
const onTimer = () => left--;
for (let i = 0; i < count; i++) setTimeout(onTimer, 1 + (i % durations));
process.on('exit', () => {
  process.exitCode = left === 0 ? 0 : 1;
});
