'use strict';

const { isUtf8 } = require('buffer');
const { attempt } = require('./library-helpers.cjs');

const encodings = ['utf8', 'UTF-16LE', 'latin1', 'ascii', 'base64', 'base64url', 'hex'];
const bytes = Buffer.from([0, 65, 0xc3, 0xa9, 0xff, 0xf0, 0x9f, 0x98, 0xfb, 0xef, 0x3e]);
for (const encoding of encodings) {
  console.log([bytes.toString(encoding), bytes.toString(encoding, 1, 5)]);
  for (const text of ['', 'aGk=', 'YW-_ J\nj', '61ff6', 'a0zz', 'é', 'ab\ud800']) {
    const target = Buffer.alloc(3);
    console.log(Buffer.from(text, encoding), Buffer.byteLength(text, encoding), target.write(text, encoding), target);
  }
}

for (const name of Object.getOwnPropertyNames(Buffer.prototype)
  .filter((each) => /^read[A-Z]/.test(each))
  .sort()) {
  const value = bytes[name](2, 5);
  const target = Buffer.alloc(10);
  console.log(name, value, target[name.replace('read', 'write')](value, 1, 5), target);
}

const hello = () => Buffer.from('hello, hello');
attempt(
  () => [
    bytes instanceof Uint8Array,
    bytes.subarray(1) instanceof Buffer,
    Buffer.isBuffer(new Uint8Array(1)),
    bytes.constructor.name,
  ],
  () => [
    Buffer.from([257, -1]),
    Buffer.from({ length: 1, 0: 7 }),
    Buffer.from(Object('a')),
    Buffer.from(hello().toJSON()),
    Buffer.from(Uint16Array.of(258)),
  ],
  () => {
    const memory = new ArrayBuffer(4);
    Buffer.from(memory, 1, 2).slice(1).fill(9);
    return new Uint8Array(memory);
  },
  () => [
    Buffer.alloc(5, 'ab'),
    Buffer.alloc(3, 'YQ==', 'base64'),
    Buffer.alloc(2, 257),
    hello().fill('é', 1, 6),
    hello().fill(Buffer.of(1), 10),
  ],
  () => [Buffer.concat([hello(), bytes], 14), Buffer.concat([Buffer.of(1)], 3), Buffer.concat([])],
  () =>
    ['llo', 111, Buffer.from('h'), 'x', ''].flatMap((needle) =>
      [undefined, 3, -3, -99, 99].map(
        (from) => `${hello().indexOf(needle, from)}/${hello().lastIndexOf(needle, from)}`,
      ),
    ),
  () => [
    hello().compare(bytes),
    hello().compare(hello(), 7, 12, 0, 5),
    hello().equals(hello()),
    [hello(), bytes].sort(Buffer.compare),
  ],
  () => {
    const target = Buffer.alloc(4);
    return [hello().copy(target, 1, 2), target, hello().copy(target, 9)];
  },
  () => [
    hello().swap16(),
    hello().swap32(),
    `${hello()}`,
    JSON.stringify(Buffer.of(1)),
    hello().toString('utf8', -1, 99),
    hello().toString('utf8', 3, 1),
  ],
  () => [isUtf8(bytes), isUtf8(hello()), Buffer.isEncoding('Hex'), Buffer.isEncoding(''), btoa('é'), atob('aGk=')],
  () => Buffer.alloc(100_000, 'é').toString('latin1').length,
  () => Buffer.from(1),
  () => Buffer.from('a', 'nonsense'),
  () => Buffer.from(new ArrayBuffer(1), 3),
  () => Buffer.alloc('1'),
  () => Buffer.alloc(3).fill('zz', 'hex'),
  () => Buffer.alloc(2).readInt32LE(0),
  () => Buffer.alloc(5).readInt32LE(3),
  () => Buffer.alloc(5).writeInt8(300),
  () => Buffer.alloc(9).writeBigInt64LE(2n ** 63n),
  () => Buffer.alloc(9).writeBigUInt64LE(2n ** 64n - 1n),
  () => Buffer.alloc(9).writeUIntLE(2 ** 50, 0, 6),
  () => Buffer.alloc(3).write('a', 5),
  () => Buffer.alloc(3).swap16(),
  () => Buffer.alloc(3).indexOf({}),
  () => Buffer.concat([1]),
  () => Buffer.byteLength(1),
);
