const { log } = console;

const inTime = Promise.reject(new Error('handled in a tick'));
process.nextTick(() => inTime.catch(() => {}));

const late = Promise.reject(new Error('handled late'));
process.once('unhandledRejection', (reason, promise) => {
  log('unhandled', reason.message, promise === late);
  setImmediate(() => late.catch(() => {}));
});
process.on('rejectionHandled', (promise) => {
  log('handled', promise === late);
  Promise.reject(42);
});
process.once('uncaughtException', (error, origin) => {
  log(error.code, error.message, origin);
  Promise.reject(new Error('fatal'));
});
process.on('exit', (code) => log('exit', code));
