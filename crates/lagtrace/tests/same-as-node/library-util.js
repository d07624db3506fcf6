'use strict';

const util = require('util');
const { attempt, steps } = require('./library-helpers.cjs');

const samples = {
  object: {},
  array: [],
  date: new Date(),
  fakeDate: Object.create(Date.prototype),
  regexp: /a/,
  map: new Map(),
  set: new Set(),
  error: new TypeError(),
  promise: Promise.resolve(),
  async: async () => {},
  generator: (function* () {})(),
  *method() {},
  bytes: Buffer.alloc(1),
  floats: new Float32Array(),
  view: new DataView(new ArrayBuffer(1)),
  memory: new ArrayBuffer(1),
  boxed: Object(1),
  proxy: new Proxy({}, {}),
  weak: new WeakMap(),
  keys: new Map().keys(),
  number: 1,
};
const checks =
  `isDate isRegExp isMap isSet isNativeError isPromise isAsyncFunction isGeneratorObject isGeneratorFunction isUint8Array
  isTypedArray isDataView isAnyArrayBuffer isBoxedPrimitive isNumberObject isProxy isWeakMap isMapIterator`.split(
    /\s+/,
  );
for (const check of checks)
  console.log(
    check,
    Object.keys(samples)
      .filter((name) => util.types[check](samples[name]))
      .join(),
  );

function Parent() {}
function Child() {}
util.inherits(Child, Parent);
const euro = new TextEncoder().encode('a€');
const decoder = new TextDecoder();
attempt(
  () => [new Child() instanceof Parent, Child.super_],
  () => util.inherits(Child),
  () => util.promisify(1),
  () => util.stripVTControlCharacters('\x1b[31mred\x1b[0m'),
  () => util.formatWithOptions({ colors: true }, '%s', 1, 2),
  () => util.debuglog('unset').enabled,
  () => [
    decoder.decode(euro.subarray(0, 2), { stream: true }),
    decoder.decode(euro.subarray(2)),
    decoder.decode(euro.subarray(0, 2)),
  ],
  () => decoder.decode(Uint8Array.of(0xef, 0xbb, 0xbf, 65, 0xff)),
  () => new TextDecoder('utf-8', { fatal: true }).decode(Uint8Array.of(0xff)),
  () => new TextDecoder('utf-16le').decode(Uint8Array.of(0xff, 0xfe, 65, 0).buffer),
  () => new TextDecoder('latin1').decode(Uint8Array.of(0xe9)),
  () => new TextDecoder('nonsense'),
  () => new TextEncoder().encodeInto('a€b', new Uint8Array(3)),
  () => new TextEncoder().encode('\ud800😀'),
);

steps({
  async promisify() {
    const owner = {
      base: 1,
      add: util.promisify(function add(n, done) {
        done(n < 0 && 'negative', this.base + n);
      }),
    };
    console.log(
      await owner.add(2),
      await owner.add(-1).catch(String),
      owner.add.name,
      await util.promisify(setTimeout)(1, 'slept'),
    );
  },
  async callbackify() {
    const call = (run) =>
      new Promise((resolve) => util.callbackify(run)((error, value) => resolve([error?.code ?? error, value])));
    console.log(
      await call(async () => 1),
      await call(() => Promise.reject('no')),
      await call(() => Promise.reject(null)),
    );
  },
  async deprecate() {
    process.removeAllListeners('warning').on('warning', ({ name, code, message }) => console.log(name, code, message));
    const old = util.deprecate((n) => n + 1, 'Use the new one', 'OLD1');
    console.log(old(1), old(2));
  },
});
