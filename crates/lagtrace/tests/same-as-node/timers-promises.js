const { scheduler, setImmediate, setInterval, setTimeout } = require('node:timers/promises');

const { log } = console;
const outcome = (promise) =>
  promise.then(
    (value) => log('fulfilled', value),
    (error) => log(error.name, error.code, error.message, error.cause?.name ?? error.cause),
  );

async function main() {
  await outcome(setTimeout(1, 'value'));
  await outcome(setTimeout('1'));
  await outcome(scheduler.wait(1));
  await outcome(scheduler.yield());
  for (const options of [null, 1, { signal: {} }, { ref: 1 }, { signal: AbortSignal.abort('early') }]) {
    await outcome(setTimeout(1, 0, options));
    await outcome(setImmediate(0, options));
    await outcome(setInterval(1, 0, options).next());
  }

  const controller = new AbortController();
  const { signal } = controller;
  signal.addEventListener('abort', (event) => event.stopImmediatePropagation());
  const waits = [setTimeout(60_000, 0, { signal }), setImmediate(0, { signal }), scheduler.wait(60_000, { signal })];
  const all = Promise.all([...waits, setInterval(60_000, 0, { signal }).next()].map((wait) => wait.catch((e) => e)));
  controller.abort();
  for (const error of await all) await outcome(Promise.reject(error));

  let beats = 0;
  for await (const value of setInterval(1, 'beat')) {
    log(value);
    if (++beats === 3) break;
  }
  await outcome(setTimeout(60_000, 0, { signal: AbortSignal.timeout(1) }));
  outcome(setTimeout(60_000, 'unreferenced', { ref: false }));
}

main();
