'use strict';

const assert = require('assert');
const { isDeepStrictEqual } = require('util');
const { attempt, steps } = require('./library-helpers.cjs');

const symbol = Symbol('s');
const ring = (value) => {
  const node = { value };
  return Object.assign(node, { next: node });
};
const makers = [
  () => 1, () => '1', () => 0, () => -0, () => NaN, () => null, () => undefined, () => Object(1), () => Object(2),
  () => ({}), () => Object.create(null), () => new (class {})(), () => ({ a: 1 }), () => ({ a: '1' }), () => ({ a: undefined }),
  () => ({ [symbol]: 1 }), () => [], () => [1], () => ({ 0: 1 }), () => new Array(1), () => [undefined], () => ring(1), () => ring(2),
  () => new Date(0), () => new Date(1), () => /a/, () => /a/g, () => new Error('a'), () => new Error('b'), () => new TypeError('a'),
  () => new Set([1, { a: 1 }]), () => new Set([{ a: 1 }, '1']), () => new Set([{ a: 1 }, { a: 1 }]), () => new Set([{ a: 1 }, { a: 2 }]),
  () => new Map([[{ k: 1 }, 1]]), () => new Map([[{ k: 1 }, 2]]), () => new Map([['k', [1]]]), () => new Map([['k', ['1']]]),
  () => Buffer.from([1]), () => Uint8Array.of(1), () => Uint8Array.of(2), () => Int8Array.of(1), () => Uint8Array.of(1).buffer,
  () => Float32Array.of(0), () => Float32Array.of(-0),
];
const isDeepEqual = (a, b) => {
  try {
    return assert.deepEqual(a, b) ?? true;
  } catch {
    return false;
  }
};
for (const a of makers) console.log(makers.map((b) => (isDeepStrictEqual(a(), b()) ? '#' : isDeepEqual(a(), b()) ? '~' : '.')).join(''));

const thrower = () => {
  throw Object.assign(new RangeError('too far'), { code: 'FAR' });
};
const counting = (last) => [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, last];
attempt(
  () => assert(1),
  () => assert(0, 'own message'),
  () => assert.ok(),
  () => assert.fail(),
  () => assert.fail(new TypeError('own error')),
  () => assert.equal(1, '1'),
  () => assert.equal(1, 2),
  () => assert.notEqual(1, 1),
  () => assert.strict.equal(1, '1'),
  () => require('assert/strict').deepEqual([1], ['1']),
  () => assert.strictEqual(1),
  () => assert.strictEqual(0, -0),
  () => assert.strictEqual('hello world foo', 'hello world bar'),
  () => assert.strictEqual({}, {}),
  () => assert.strictEqual({ a: 1 }, { a: 2 }),
  () => assert.notStrictEqual(1, 1),
  () => assert.notStrictEqual('abcdefgh', 'abcdefgh'),
  () => assert.deepEqual({ a: 1 }, { a: 2 }),
  () => assert.notDeepEqual({ a: 1 }, { a: '1' }),
  () => assert.notDeepStrictEqual({ a: 1 }, { a: 1 }),
  () => assert.deepStrictEqual({ a: 1, b: 2 }, { a: 1, b: 3 }),
  () => assert.deepStrictEqual([1, 2, 3], [1, 2]),
  () => assert.deepStrictEqual([1, 2], [1, 2, 3]),
  () => assert.deepStrictEqual(counting(12), counting(13)),
  () => assert.match('a', /b/),
  () => assert.match(1, /b/),
  () => assert.doesNotMatch('a', /a/),
  () => assert.ifError(null),
  () => assert.ifError(new Error('x')),
  () => [RangeError, /far/, { code: 'FAR', message: /too/ }, (error) => error.code === 'FAR'].map((expected) => assert.throws(thrower, expected)),
  () => assert.throws(() => {}),
  () => assert.throws(() => {}, TypeError, 'note'),
  () => assert.throws(thrower, TypeError),
  () => assert.throws(thrower, /near/),
  () => assert.throws(thrower, { code: 'NEAR' }),
  () => assert.throws(thrower, function check() { return 1; }),
  () => assert.throws(thrower, 3),
  () => assert.doesNotThrow(thrower),
  () => assert.doesNotThrow(thrower, TypeError),
  () => ({ ...new assert.AssertionError({ actual: 1, expected: 2, operator: '<' }) }),
);

steps({
  async promises() {
    const checks = [
      assert.rejects(async () => thrower(), RangeError),
      assert.rejects(Promise.resolve()),
      assert.rejects(() => 1),
      assert.rejects(1),
      assert.doesNotReject(async () => thrower()),
    ];
    for (const { reason } of await Promise.allSettled(checks)) console.log(reason?.code, reason?.message);
  },
});
