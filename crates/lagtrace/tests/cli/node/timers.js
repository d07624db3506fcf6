// `timers.js SEED COUNT` does random things to timers and immediates, and prints what it sees.
//
// Each round ends before the next begins, and all delays in it are equal, so the output depends on
// Node's lists and not on the clock. A round that would leave those lists in a knot is not made:
// through an heir or a copy, a timer that is in a list is only read.
'use strict';

const { executionAsyncId, triggerAsyncId } = require('async_hooks');
const { inspect } = require('util');

let seed = Number(process.argv[2]);
const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const pick = (list) => list[random(list.length)];
const isObject = (value) => typeof value === 'object' && value !== null;

const [targets, proxies] = [new WeakMap(), new WeakMap()];
const raw = (value) => targets.get(value) ?? value;

/** As Vue's: what is read through it is a proxy too, and what is written never is. */
function reactive(target) {
  if (targets.has(target)) return target;
  if (proxies.has(target)) return proxies.get(target);
  const proxy = new Proxy(target, {
    get(_, key, receiver) {
      const value = Reflect.get(target, key, receiver);
      return isObject(value) ? reactive(value) : value;
    },
    set: (_, key, value, receiver) => Reflect.set(target, key, raw(value), receiver),
  });
  targets.set(proxy, target);
  proxies.set(target, proxy);
  return proxy;
}

function deepCopy(value, keysOf, copies = new Map()) {
  if (!isObject(value)) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value));
  copies.set(value, copy);
  for (const key of keysOf(value)) copy[key] = deepCopy(value[key], keysOf, copies);
  return copy;
}

const SAME = {
  itself: (timer) => timer,
  proxy: (timer) => new Proxy(timer, {}),
  forwarder: (timer) => new Proxy(timer, { get: (target, key) => target[key], set: (target, key, value) => Reflect.set(target, key, value) }),
  reactive,
};
const OTHER = {
  heir: (timer) => Object.create(timer),
  spread: (timer) => ({ ...timer }),
  shallow: (timer) => Object.create(Object.getPrototypeOf(timer), Object.getOwnPropertyDescriptors(timer)),
  deep: (timer) => deepCopy(timer, Reflect.ownKeys),
  names: (timer) => deepCopy(timer, Object.keys),
};

const print = (...words) => console.log(words.join(' ').replace(/(_idleStart|expiry|\bid|Id\)]?): [-\d]+/g, '$1'));
const READS = {
  show: (timer) => inspect(timer, { breakLength: Infinity }),
  dir: (timer) => inspect(timer, { customInspect: false, depth: 0, breakLength: Infinity }),
  keys: (timer) => Reflect.ownKeys(timer).map(String),
  forIn(timer) {
    const keys = [];
    for (const key in timer) keys.push(key);
    return keys;
  },
  fields: (timer) => inspect([timer._repeat, raw(timer._timerArgs), raw(timer._argv), timer._destroyed, '_idleNext' in timer]),
  hasRef: (timer) => timer.hasRef?.(),
};
const CHANGES = {
  clear: (timer) => ('_argv' in timer ? clearImmediate(timer) : clearTimeout(timer)),
  refresh: (timer) => void timer.refresh?.(),
  unref: (timer) => timer.unref().hasRef(),
  ref: (timer) => timer.ref().hasRef(),
  number: (timer) => ('_argv' in timer ? '' : typeof +timer),
  clearByNumber: (timer) => ('_argv' in timer ? '' : clearTimeout(+timer)),
  newArguments: (timer) => void (timer['_argv' in timer ? '_argv' : '_timerArgs'] = ['changed']),
};

function round(number) {
  const isImmediate = random(2) === 0;
  const timers = [];
  let calls = 0;

  function act(isRunning) {
    const view = pick(Object.keys({ ...SAME, ...OTHER }));
    // Node itself loses its way when a waiting immediate is cleared through a proxy, or by another.
    const mayChange = view in SAME && !(isImmediate && isRunning);
    const action = pick(Object.keys(mayChange ? { ...READS, ...CHANGES } : READS));
    const index = random(timers.length);
    const isEnd = index === 0 || index === timers.length - 1;
    if (isImmediate && action === 'clear' && view !== 'itself' && isEnd) return;
    if (isImmediate && action === 'clear' && timers.some((timer) => timer._destroyed)) return;
    print(number, view, action, index, (READS[action] ?? CHANGES[action])((SAME[view] ?? OTHER[view])(timers[index])));
  }

  return new Promise((resolve) => {
    for (let index = 0, count = 1 + random(4); index < count; index++) {
      const callback = function (...given) {
        if (calls++ > 12) return clearTimeout(this);
        print(number, 'ran', index, given, triggerAsyncId() < executionAsyncId());
        act(true);
      };
      const given = ['a', 'b'].slice(0, random(3));
      timers.push(isImmediate ? setImmediate(callback, ...given) : pick([setTimeout, setInterval])(callback, 1, ...given));
    }
    for (let left = random(6); left > 0; left--) act(false);

    // A copy of a timer that is over can be set again, and runs as a timer of its own.
    const revive = () => {
      const view = pick(['heir', 'shallow', 'deep', 'names']);
      const over = setTimeout((word) => {
        print(number, view, word);
        if (calls++ < 0) return resolve();
        calls = -1;
        setImmediate(() => OTHER[view](over).refresh().ref());
      }, 1, 'again');
    };
    const idle = () => (timers.every((timer) => timer._destroyed) ? revive() : setImmediate(idle));
    setImmediate(idle);
  });
}

(async () => {
  for (let number = 0; number < process.argv[3]; number++) await round(number);
  process.exit();
})();
