const { log } = console;
const attempt = (act) => {
  try {
    log(act());
  } catch (error) {
    log(error.name, error.code, error.message);
  }
};

log(`${process}`, process === require('node:process'), process instanceof require('node:events'), global === globalThis);
log(process.argv.slice(1), process.platform, process.arch, typeof process.pid, typeof process.ppid);

process.env.LAGTRACE_TEST = 1;
log(process.env.LAGTRACE_TEST, 'LAGTRACE_TEST' in process.env, delete process.env.LAGTRACE_TEST, process.env.LAGTRACE_TEST);
attempt(() => Object.defineProperty(process.env, 'A', { value: 'a' }));

process.chdir('/');
log(process.cwd());
attempt(() => process.chdir('/no/such/folder'));
attempt(() => process.chdir(1));

const mask = process.umask('027');
log(process.umask(), process.umask(mask));

const before = process.hrtime();
log(before.length, process.hrtime(before)[0], process.hrtime(before)[1] > 0, typeof process.hrtime.bigint());
attempt(() => process.hrtime(1));
attempt(() => process.hrtime([1]));
log(process.uptime() > 0, process.memoryUsage().rss > 1e6, Object.keys(process.cpuUsage(process.cpuUsage())));
attempt(() => process.cpuUsage({ user: -1, system: 0 }));

for (const code of ['2', 'two', '', 1.5, NaN, {}, true, null, undefined]) {
  attempt(() => {
    process.exitCode = code;
    return process.exitCode;
  });
}

attempt(() => process.kill('x'));
attempt(() => process.kill(process.pid, 'SIGNOPE'));
attempt(() => process.kill(process.pid, 0));
attempt(() => process.on('SIGKILL', log));

process.on('warning', ({ name, message, code, detail }) => log(name, message, code, detail));
process.emitWarning('plain');
process.emitWarning('typed', 'Custom', 'CODE');
process.emitWarning('detailed', { type: 'Custom', code: 'CODE', detail: 'more' });
process.emitWarning(new RangeError('an error'));
process.noDeprecation = true;
process.emitWarning('hidden', 'DeprecationWarning');
attempt(() => process.emitWarning(1));
attempt(() => process.emitWarning('text', 1));

log(process.stdout.write('text\n', () => log('written')), process.stdout.isTTY, process.stdout.fd);
process.stdout.cork();
process.stdout.write(Buffer.from('bytes\n'));
process.stdout.write('6865780a', 'hex');
process.stdout.uncork();
attempt(() => process.stdout.write(null));
