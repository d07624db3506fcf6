'use strict';
// The `read…` and `write…` methods of `Buffer`.

const errors = () => require('./errors');
const validators = () => require('./validators');

/** @type {WeakMap<Uint8Array, DataView>} */
const views = new WeakMap();

/** @type {(bytes: Uint8Array, offset: number, size: number) => any} A view of `bytes`, if they have room at `offset`. */
function checkedView(bytes, offset, size) {
  const last = bytes.length - size;
  if (offset === offset >>> 0 && offset <= last) {
    let view = views.get(bytes);
    if (view === undefined) views.set(bytes, (view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length)));
    return view;
  }
  validators().validateInteger(offset, 'offset');
  if (last >= 0) throw errors().outOfRange('offset', `>= 0 and <= ${last}`, offset);
  throw errors().codedError(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', 'Attempt to access memory outside buffer bounds');
}

/** @type {(value: number | bigint, size: number, signed: boolean) => void} */
function checkFits(value, size, signed) {
  const bits = size * 8 - Number(signed);
  const limit = typeof value === 'bigint' ? 1n << BigInt(bits) : 2 ** bits;
  const min = signed ? -limit : 0;
  if (!(value < min || value >= limit)) return;
  const n = typeof value === 'bigint' ? 'n' : '';
  const power = `2${n} ** ${bits}${n}`;
  const range =
    size <= 4 ? `>= ${min} and <= ${2 ** bits - 1}` : `>= ${signed ? `-(${power})` : `0${n}`} and < ${power}`;
  throw errors().outOfRange('value', range, value);
}

/** @type {Record<string, Function>} */
const methods = {};

/** @type {(name: string, read: (this: Uint8Array, ...args: any[]) => unknown, write: typeof read) => void} */
function define(name, read, write) {
  for (const spelling of [name, name.replace('UInt', 'Uint')]) {
    methods[`read${spelling}`] = read;
    methods[`write${spelling}`] = write;
  }
}

/** @type {(name: string, type: string, size: number, littleEndian: boolean) => void} */
function defineFixedSize(name, type, size, littleEndian) {
  const [get, set] = [`get${type}`, `set${type}`];
  const [isInteger, signed] = [!type.startsWith('Float'), !type.includes('Uint')];
  define(
    name,
    function read(offset = 0) {
      return checkedView(this, offset, size)[get](offset, littleEndian);
    },
    function write(value, offset = 0) {
      if (isInteger) checkFits(value, size, signed);
      checkedView(this, offset, size)[set](offset, value, littleEndian);
      return offset + size;
    },
  );
}

/** @type {(name: string, signed: boolean, littleEndian: boolean) => void} */
function defineAnySize(name, signed, littleEndian) {
  /** @type {(bytes: Uint8Array, offset: number, size: number) => number[]} Least significant first. */
  const positions = (bytes, offset, size) => {
    validators().validateInteger(size, 'byteLength', 1, 6);
    checkedView(bytes, offset, size);
    return Array.from({ length: size }, (_, i) => offset + (littleEndian ? i : size - 1 - i));
  };
  define(
    name,
    function read(offset, size) {
      const value = positions(this, offset, size).reduceRight((sum, position) => sum * 256 + this[position], 0);
      return signed && value >= 256 ** size / 2 ? value - 256 ** size : value;
    },
    function write(value, offset, size) {
      const targets = positions(this, offset, size);
      checkFits(value, size, signed);
      targets.forEach((position, i) => (this[position] = Math.floor(Math.trunc(value) / 256 ** i)));
      return offset + size;
    },
  );
}

defineFixedSize('Int8', 'Int8', 1, false);
defineFixedSize('UInt8', 'Uint8', 1, false);
for (const order of ['LE', 'BE']) {
  const littleEndian = order === 'LE';
  defineFixedSize(`Float${order}`, 'Float32', 4, littleEndian);
  defineFixedSize(`Double${order}`, 'Float64', 8, littleEndian);
  for (const [name, type] of [
    ['Int', 'Int'],
    ['UInt', 'Uint'],
  ]) {
    defineFixedSize(`${name}16${order}`, `${type}16`, 2, littleEndian);
    defineFixedSize(`${name}32${order}`, `${type}32`, 4, littleEndian);
    defineFixedSize(`Big${name}64${order}`, `Big${type}64`, 8, littleEndian);
    defineAnySize(name + order, name === 'Int', littleEndian);
  }
}

module.exports = methods;
