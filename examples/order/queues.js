// One callback in each queue. Prints: script, tick, timer, immediate.
setTimeout(() => console.log('timer'), 0);
setImmediate(() => console.log('immediate'));
process.nextTick(() => console.log('tick'));
console.log('script');
