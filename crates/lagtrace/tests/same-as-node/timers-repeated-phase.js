'use strict';
// What the drains of the timers phase can change about the rest of that phase.

const { log } = console;
const cell = new Int32Array(new SharedArrayBuffer(4));
const block = () => Atomics.wait(cell, 0, 0, 5);
const setLongTimer = () => setTimeout(() => {}, 60_000).unref();

/** Each runs in a timer's callback, while another timer is overdue. */
const endings = {
  'the drain sets nothing': () => process.nextTick(block),
  'the callback sets a timer': setLongTimer,
  'a tick sets a timer': () => process.nextTick(setLongTimer),
  'a promise job sets a timer': () => queueMicrotask(setLongTimer),
  'a tick refreshes a timer': () => process.nextTick((timer) => (block(), timer.refresh()), setLongTimer()),
  'a tick sets a timer, and the phase has another to run': () => process.nextTick(setLongTimer),
};

const refreshNextTimer = (delay) =>
  new Promise((resolve) => {
    const seen = [];
    const note = (what) => seen.push(what) === 2 && setImmediate(resolve, seen);
    setTimeout(() => process.nextTick(() => (next.refresh(), setImmediate(note, 'immediate'))), 1);
    const next = setTimeout(note, delay, 'timer');
    block();
  });

async function main() {
  for (const [name, ending] of Object.entries(endings)) {
    const order = await new Promise((resolve) => {
      const seen = [];
      const note = (what) => seen.push(what) === 2 && setImmediate(resolve, seen);
      setTimeout(() => {
        setImmediate(note, 'immediate');
        setTimeout(note, 2, 'timer');
        block();
        ending();
      }, 1);
      if (name.endsWith('another to run')) setTimeout(() => {}, 1);
      block();
    });
    log(name, order);
  }
  for (const delay of [1, 2]) log(`a tick refreshes the next timer, of ${delay} ms`, await refreshNextTimer(delay));
}

setImmediate(main);
