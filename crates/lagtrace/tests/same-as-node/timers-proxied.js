'use strict';
// Reactive state hands a timer back inside a proxy.

const proxied = (timer) => new Proxy(new Proxy(timer, {}), {});

clearTimeout(proxied(setTimeout(() => console.log('a cleared timeout'), 1)));
clearImmediate(proxied(setImmediate(() => console.log('a cleared immediate'))));

let beats = 0;
const interval = proxied(setInterval((word) => {
  console.log(word, interval.hasRef());
  if (++beats === 3) clearInterval(interval);
}, 1, 'beat'));
console.log(interval.unref().hasRef(), interval.ref() === interval);
