const { log } = console;

let revivals = 0;
process.exitCode = 3;
process.on('beforeExit', (code) => {
  log('beforeExit', code);
  process.nextTick(log, 'its tick');
  if (revivals++ < 2) (revivals === 1 ? setTimeout : setImmediate)(() => log('revived'));
});
process.on('exit', (code) => {
  log('exit', code);
  process.nextTick(log, 'tick after exit');
  setImmediate(log, 'immediate after exit');
  Promise.resolve('job after exit').then(log);
  process.exitCode = 4;
});
