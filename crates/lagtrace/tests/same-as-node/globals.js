const { log } = console;

log(performance === require('node:perf_hooks').performance, Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 50);
performance.mark('a', { startTime: 1, detail: { n: 1 } });
performance.mark('b', { startTime: 4 });
log(performance.measure('a to b', 'a', 'b').duration, performance.measure('given', { start: 2, duration: 5 }).toJSON());
performance.clearMarks('b');
log(performance.getEntries().map(({ name }) => name), performance.getEntriesByName('a')[0].detail);

const original = { map: new Map([[1, new Set([2])]]), date: new Date(0), bytes: new Uint8Array([1]), pattern: /a/g };
original.self = original;
const copy = structuredClone(original);
log(copy, copy.self === copy, copy.map === original.map, structuredClone(new RangeError('x')) instanceof RangeError);
try {
  structuredClone(() => {});
} catch (error) {
  log(error.name);
}
log(btoa('hi'), atob('aGk='), typeof window, Object.keys(globalThis).includes('Buffer'));
