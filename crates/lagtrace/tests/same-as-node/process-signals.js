const keepAlive = setTimeout(() => {}, 60_000);
process.on('SIGINT', () => console.log('never sent'));
process.once('SIGUSR2', (...args) => {
  console.log(args);
  process.kill(process.pid, 'SIGHUP');
});
process.on('SIGHUP', (name) => {
  console.log(name);
  clearTimeout(keepAlive);
});
process.kill(process.pid, 'SIGUSR2');
process.nextTick(console.log, 'a signal waits for the loop');
