'use strict';

const { format } = require('util');

class Named {
  toString() {
    return 'named';
  }
}
const cycle = {};
cycle.self = cycle;
const values = [
  '12px',
  '',
  1.5,
  -0,
  7n,
  null,
  undefined,
  Symbol('s'),
  [1, [2, [3]]],
  { a: { b: 1 } },
  new Named(),
  new Date(0),
  Buffer.from('a'),
];
for (const specifier of 'sdifOc') for (const value of values) console.log(specifier, format(`<%${specifier}>`, value));
console.log('%j %j %j', { a: 1 }, undefined, cycle);
console.log('%s %s', 'one');
console.log('100%% of %x', 1, 'a', { b: 2 });
console.log('100%%');
console.log(1, '%s', 'a');
console.log();

console.group('outer', 1);
console.info('two\nlines');
console.groupCollapsed();
console.debug({ a: 1 });
console.groupEnd();
console.groupEnd();
console.count();
console.count('a');
console.count();
console.countReset();
console.count();
console.dir({ a: { b: {}, c: { d: 1 } } }, { depth: 0 });
console.dir('text');
console.table([{ a: 1, b: 'é' }, { b: { x: 1, y: 2, z: 3 }, c: [1, 2, 3, 4] }, 5]);
console.table({ first: { a: 1, b: 2 }, second: { b: '漢' } }, ['b']);
console.table([[1, 2], [3]]);
console.table(new Map([['a', 1]]));
console.table(new Set(['a']));
console.table([]);
console.table('plain');

const lines = [];
const output = { write: (text) => lines.push(text) };
const own = new console.Console({ stdout: output, ignoreErrors: false, groupIndentation: 4 });
own.group();
own.warn('warned');
own.assert(false, 'with %s', 'text');
own.assert(true, 'silent');
own.time('t');
own.timeLog('t', 'extra');
own.timeEnd('t');
console.log(
  lines.map((line) => line.replace(/[\d.]+m?s\b/, 'TIME')),
  own instanceof console.Console,
);
