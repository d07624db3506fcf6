// The drain empties one queue before it turns to the other. A tick's tick beats every promise job, and a
// job's tick waits for every promise job.
setImmediate(() => console.log('first immediate'));
Promise.resolve()
  .then(() => {
    console.log('first job');
    setImmediate(() => console.log("the job's immediate"));
    process.nextTick(() => console.log("the job's tick"));
  })
  .then(() => console.log('second job'));
process.nextTick(() => {
  console.log('first tick');
  process.nextTick(() => console.log("the tick's tick"));
});
console.log('script');
