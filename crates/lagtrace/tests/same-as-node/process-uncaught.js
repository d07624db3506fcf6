process.exitCode = 9;
process.on('uncaughtExceptionMonitor', (error, origin) => console.log('monitor', error.message, origin));
process.setUncaughtExceptionCaptureCallback((error) => {
  console.log('captured', error.message);
  process.setUncaughtExceptionCaptureCallback(null);
});
process.once('uncaughtException', (error) => console.log('handled', error.message));
process.on('exit', (code) => console.log('exit', code));
for (const message of ['first', 'second', 'third', 'never']) {
  setImmediate(() => {
    throw new Error(message);
  });
}
