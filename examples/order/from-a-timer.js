// What a timer queues: its tick runs at once, its immediate joins this turn's check phase, its timer waits a turn.
setTimeout(() => {
  console.log('outer timer');
  setTimeout(() => console.log('inner timer'), 0);
  setImmediate(() => console.log('inner immediate'));
  process.nextTick(() => console.log('inner tick'));
}, 0);
setImmediate(() => console.log('outer immediate'));
process.nextTick(() => console.log('outer tick'));
console.log('script');
