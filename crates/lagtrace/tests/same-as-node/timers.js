const timers = require('node:timers');
const { promisify } = require('node:util');

const { log } = console;
const sleep = promisify(setTimeout);
const failure = (act) => {
  try {
    return act();
  } catch (error) {
    return `${error.name} ${error.code} ${error.message}`;
  }
};

async function main() {
  for (const set of [setTimeout, setInterval, setImmediate, queueMicrotask, process.nextTick]) {
    log(set.name, failure(() => set()), failure(() => set('code')), failure(() => set({})));
  }
  log(timers.setTimeout === setTimeout, timers.promises === require('node:timers/promises'));
  for (const clear of [clearTimeout, clearInterval]) [undefined, null, 12345, 'x', {}].forEach(clear);
  clearImmediate(undefined);

  await new Promise((done) => {
    const timer = setTimeout(function (...args) {
      log('timeout', this === timer, args, timer._destroyed);
      const immediate = setImmediate(function (...args) {
        log('immediate', this === immediate, args, timer._destroyed, immediate.hasRef());
        done();
      }, 4, 5);
      log(immediate.constructor.name, immediate.hasRef(), immediate.unref().hasRef(), immediate.ref().hasRef());
    }, 1, 1, 2, 3);
    log(timer.constructor.name, timer.hasRef(), timer.unref().hasRef(), timer.ref().hasRef());
  });

  process.on('warning', (warning) => log(warning.name, warning.message));
  const delays = [undefined, null, NaN, -1, 0, 0.5, '1', true, [], {}, 2 ** 31, Infinity, { valueOf: () => 1 }];
  await Promise.all(delays.map((delay, index) => new Promise((done) => setTimeout(() => done(log(index)), delay))));
  log(failure(() => setTimeout(log, 1n)).split(' ')[0]);

  const cleared = [1, 2, 3, 4, 5].map((n) => setTimeout(log, 1, `cleared ${n} ran`));
  log(typeof +cleared[0], +cleared[0] === +cleared[0], +cleared[0] === +cleared[1]);
  clearTimeout(+cleared[0]);
  clearTimeout(`${cleared[1]}`);
  clearInterval(cleared[2]);
  cleared[3].close().refresh();
  cleared[4][Symbol.dispose]();
  setImmediate(log, 'disposed immediate ran')[Symbol.dispose]();
  await sleep(5);

  await new Promise((done) => {
    let runs = 0;
    const timer = setTimeout(() => {
      log('run', ++runs);
      if (runs === 1) timer.refresh();
      else if (runs === 2) setImmediate(() => timer.refresh());
      else done();
    }, 1);
  });

  await new Promise((done) => {
    let beats = 0;
    setInterval(function (word) {
      log(word, ++beats);
      if (beats === 3) done(clearInterval(this));
    }, 1, 'beat');
  });

  log(await sleep(1, 'slept'), await promisify(setImmediate)('yielded'));
  setTimeout(log, 60_000, 'unreferenced timer ran').unref();
  setInterval(log, 60_000, 'unreferenced interval ran').unref();
}

main();
