'use strict';

const util = require('util');

const range = (length, make = (i) => i) => Array.from({ length }, (_, i) => make(i));
const stackless = (error) => Object.assign(error, { stack: `${error.name}: ${error.message}` });
class Point {
  x = 1;
  #hidden = 2;
  get hidden() {
    return this.#hidden;
  }
}
class List extends Array {}
class Table extends Map {}
class QueryError extends Error {}
const cycle = { name: 'a', list: [] };
cycle.list.push(cycle, { cycle, list: cycle.list });
const rejected = Promise.reject(4);
rejected.catch(() => {});
const sparse = [1];
sparse[4] = 2;
sparse.length = 9;

const values = [
  [undefined, null, true, -0, NaN, 1e21, 12n, Symbol('s')],
  ['', "it's", `"'`, '"\'`', 'a\nb\t\x00\x7f\x9f\\', '\ud800 é 😀'],
  { 'a-b': 1, 2: 2, $: 3, _a: 4, [Symbol('k')]: 5, ['__proto__']: 6 },
  { a: { b: { c: { d: 1 } }, list: [[[]], [[1]]], empty: { object: {} } } },
  { get a() { return 1; }, set b(_) {}, get c() { return 1; }, set c(_) {} },
  [new Point(), Point, List, class {}, function () {}, async () => {}, function* g() {}, Math.max],
  Object.assign(function named() {}, { extra: 1 }),
  [Object.create(null), Object.assign(Object.create(null), { a: 1 }), { a: { b: Object.assign(Object.create(null), { a: 1 }) } }],
  [Object.create({ inherited: 1 }), { [Symbol.toStringTag]: 'Own' }, Math, (function* () {})()],
  [List.of(1, 2), new Table([[1, 2]]), new Map(), new Set(), new Set([[1], 'a']), new Map([[{ a: 1 }, new Map([[1, new Set([1])]])]])],
  [new WeakMap(), new WeakSet(), new WeakRef(cycle.list[1].list.constructor)],
  [new Date(0), new Date(NaN), /a\/b/gi, Object.assign(/x/, { a: 1 })],
  [Object(1), Object('ab'), Object(false), Object(1n), Object(Symbol('q'))],
  [Promise.resolve({ a: 1 }), new Promise(() => {}), rejected],
  [new Uint8Array(2), new Float64Array([1.5]), new BigInt64Array(1), new Int16Array(0)],
  [new ArrayBuffer(3), new DataView(new ArrayBuffer(2), 1)],
  new Uint16Array(120),
  [Buffer.from('abc'), Buffer.alloc(0), Buffer.alloc(52)],
  cycle,
  sparse,
  Object.assign([1, 2], { extra: true }),
  (function () { return arguments; })(1, 'a'),
  new Proxy({ a: 1 }, { get: () => 2 }),
  stackless(new TypeError('bad')),
  { error: Object.assign(stackless(new Error('outer', { cause: stackless(new RangeError('inner')) })), { code: 'E' }) },
  stackless(new QueryError('subclass')),
  stackless(new AggregateError([1], 'many')),
  { error: Object.assign(new Error('x'), { stack: 'Error: x\n    at f (a.js:1:1)', code: 1 }) },
  { text: 'a line\n'.repeat(14), long: 'x'.repeat(90) },
  { custom: { [util.inspect.custom]: (depth, options) => `two\nlines ${depth} ${options.stylize('s', 'string')}` } },
  { [util.inspect.custom]: () => ({ replaced: true }) },
  new Set(range(110)),
  ...[6, 7, 16, 17, 27, 100, 101, 130].map((length) => range(length, (i) => i * i)),
  ...[7, 30, 120].map((length) => range(length, (i) => 'ab'.repeat(i % 7))),
  range(9, (i) => ({ i })),
  range(12, (i) => '漢'.repeat(i % 4)),
  { nested: { list: range(40, (i) => i * 37) } },
  ...range(12, (i) => ({ key: 'v'.repeat(50 + i), other: 1 })),
];

const optionSets = [{}, { colors: true }, { depth: 0 }, { depth: null, sorted: true }, { compact: false }, { breakLength: Infinity }];
for (const options of optionSets) for (const value of values) console.log(util.inspect(value, options));

console.log(util.inspect(range(5), { maxArrayLength: 2 }), util.inspect('abcdef', { maxStringLength: 2 }));
console.log(util.inspect([1234567.12345, 123456n], { numericSeparator: true }), util.inspect([[[[1]]]], false, null));
console.log(util.inspect({ get a() { return 1; } }, { getters: true }), util.inspect([1], { showHidden: true }));
