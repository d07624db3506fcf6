const { signals } = require('node:os').constants;
const { attempt } = require('./library-helpers.cjs');

const hourIn = (zone) => () => (process.env.TZ = zone) && new Date('2020-06-01T12:00:00Z').getHours();

attempt(
  hourIn('Etc/GMT-9'),
  hourIn('UTC'),
  () => Object.assign(process.env, { CUT: 'before\0after' }).CUT,
  () => Object.defineProperty(process.env, 'COMPUTED', { get: () => '' }),
  () => Reflect.preventExtensions(process.env) && 'frozen',
  () => process.umask('089'),
  () => process.setUncaughtExceptionCaptureCallback(1),
  () => [process.mainModule === module, signals.SIGTERM, signals.SIGIOT],
);

process._kill = (pid, signal) => console.log(Number(pid) === process.pid, signal);
process.kill(`${process.pid}`, 'SIGWINCH');

process.reallyExit = (code) => console.log('asked to exit with', code);
process.exitCode = 3;
process.exit(undefined);
process.exitCode = 4;
