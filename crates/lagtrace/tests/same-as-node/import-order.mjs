setTimeout(console.log, 0, 'timer');
setImmediate(console.log, 'immediate');
process.nextTick(console.log, 'tick');
Promise.resolve('job').then(console.log);
Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3);
