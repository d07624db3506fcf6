const timers = require('node:timers');
const { attempt, steps } = require('./library-helpers.cjs');

const { log } = console;
const sleep = require('node:timers/promises').setTimeout;
const fields = (timer) => [timer._idleTimeout, timer._repeat, typeof timer._onTimeout, timer._destroyed];
const active = () => process.getActiveResourcesInfo().filter((name) => !/^(Pipe|TTY)Wrap$/.test(name));

/** Gives each run's number to `change`, until `change` returns true. */
const runs = (set, change) =>
  new Promise((done) => {
    let count = 0;
    const timer = set(() => {
      log('run', ++count);
      if (change(timer, count)) done();
    }, 1);
  }).then(() => sleep(10));

process.on('warning', (warning) => log(warning.name, warning.code, warning.message));

steps({
  reading() {
    const [timeout, interval] = [setTimeout(log, 70), setInterval(log, 80)];
    log(fields(timeout), fields(interval), timeout._onTimeout === log);
    log(fields(timeout.close()), fields(interval.close()), timeout.unref.call({}));
  },
  'a negative _idleTimeout stops an interval': () => runs(setInterval, (timer) => (timer._idleTimeout = -1)),
  'so does a missing _onTimeout': () => runs(setInterval, (timer) => !(timer._onTimeout = null)),
  'and a missing _repeat': () => runs(setInterval, (timer) => !(timer._repeat = null)),
  '_repeat makes an interval of a timeout': () =>
    runs(setTimeout, (timer, count) => (count === 3 ? timer.close() : !(timer._repeat = 2))),
  '_repeat slows an interval down': () => runs(setInterval, (timer) => (timer.unref()._repeat = 60_000)),
  'a new _idleTimeout counts from refresh': () =>
    new Promise((done) => Object.assign(setTimeout(done, 600_000), { _idleTimeout: 1 }).refresh()),
  'one that is set after refresh leaves the timer armed': () =>
    runs(setTimeout, (timer, count) => count === 2 || !(timer.refresh()._idleTimeout = 2)),
  'a new _onTimeout is called': () => new Promise((done) => (setTimeout(log, 1, 'old')._onTimeout = done)),
  async enrolling() {
    attempt(...['1', -1, Infinity].map((ms) => () => timers.enroll({}, ms)));
    const [kept, dropped] = ['kept', 'dropped'].map((name) => ({ _onTimeout: () => log(name) }));
    for (const item of [kept, dropped, kept]) {
      timers.enroll(item, 1);
      timers.active(item);
    }
    timers.unenroll(dropped);
    await sleep(10);
  },
  async 'active resources'() {
    await new Promise(setImmediate);
    setTimeout(log, 60_000).unref();
    const server = require('node:net').createServer().listen(0);
    const interval = setInterval(log, 60_000);
    log(active(), setImmediate(() => {}) && active());
    await new Promise((done) => server.close(done));
    clearInterval(interval);
    await sleep(5);
    await new Promise((done) => setTimeout(() => done(log(active())), 1));
  },
});
