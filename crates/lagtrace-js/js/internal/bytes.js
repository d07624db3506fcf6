'use strict';
// The instances of `Buffer`, which is a function of its own because programs also call it without `new`.

const native = binding('buffer');
const { WholeCharacters, bytesOf, encodingNamed } = require('./encodings');

const errors = () => require('./errors');
const validators = () => require('./validators');
const INSPECT_MAX_BYTES = 50;

/** @type {(value: unknown, name: string) => asserts value is Uint8Array} */
function checkBytes(value, name) {
  if (!(value instanceof Uint8Array)) throw errors().invalidArgType(name, ['Buffer', 'Uint8Array'], value);
}

/** @type {(value: any, name: string, max: number) => void} */
function checkIndex(value, name, max) {
  if (!(Number.isInteger(value) && value >= 0 && value <= max)) validators().validateInteger(value, name, 0, max);
}

/** @type {(bytes: Bytes, value: any, offset: any, encoding: unknown, forwards: boolean) => number} */
function search(bytes, value, offset, encoding, forwards) {
  if (typeof offset === 'string') [offset, encoding] = [undefined, offset];
  let needle = value;
  if (typeof value === 'string') needle = bytesOf(encodingNamed(encoding).encode(value));
  else if (typeof value === 'number') needle = Uint8Array.of(value);
  else if (!(value instanceof Uint8Array))
    throw errors().invalidArgType('value', ['number', 'string', 'Buffer', 'Uint8Array'], value);

  let from = Number.isNaN(Number(offset)) ? (forwards ? 0 : bytes.length) : Math.trunc(offset);
  if (from < 0) from += bytes.length;
  if (from < 0 && !forwards && needle.length > 0) return -1;
  from = Math.min(Math.max(from, 0), bytes.length);
  return (forwards ? native.find(bytes, needle, from) : native.findLast(bytes, needle, from)) ?? -1;
}

/** @type {(bytes: Bytes, size: number) => Bytes} */
function swap(bytes, size) {
  if (bytes.length % size !== 0) {
    throw errors().codedError(
      RangeError,
      'ERR_INVALID_BUFFER_SIZE',
      `Buffer size must be a multiple of ${size * 8}-bits`,
    );
  }
  for (let i = 0; i < bytes.length; i += size) bytes.subarray(i, i + size).reverse();
  return bytes;
}

class Bytes extends Uint8Array {
  /**
   * @param {string} [encoding]
   * @returns {string}
   */
  toString(encoding, start = 0, end = this.length) {
    const isWhole = start === 0 && end === this.length;
    return encodingNamed(encoding).decode(isWhole ? this : this.subarray(Math.max(start, 0), Math.max(end, 0)));
  }

  /** @type {(text: string, ...rest: any[]) => number} The rest is `offset`, `length` and `encoding`, each optional. */
  write(text, ...rest) {
    if (typeof text !== 'string')
      throw errors().codedError(TypeError, 'ERR_INVALID_ARG_TYPE', 'argument must be a string');
    const encoding = encodingNamed(typeof rest.at(-1) === 'string' ? rest.pop() : undefined);
    const [offset = 0, length = this.length] = rest;
    checkIndex(offset, 'offset', this.length);
    checkIndex(length, 'length', this.length);
    /** @type {Uint8Array} */
    let bytes = bytesOf(encoding.encode(text));
    const room = Math.min(length, this.length - offset);
    if (bytes.length > room) {
      bytes = bytes.subarray(0, room);
      if (encoding.name.startsWith('utf')) bytes = new WholeCharacters(encoding).take(bytes);
    }
    this.set(bytes, offset);
    return bytes.length;
  }

  /** @type {(value: any, ...rest: any[]) => this} The rest is `offset`, `end` and `encoding`, each optional. */
  fill(value, ...rest) {
    const encoding = typeof value === 'string' && typeof rest.at(-1) === 'string' ? rest.pop() : undefined;
    const [offset = 0, end = this.length] = rest;
    checkIndex(offset, 'offset', 2 ** 32);
    checkIndex(end, 'end', this.length);
    if (value === '' || (typeof value !== 'string' && !ArrayBuffer.isView(value)))
      return super.fill(value, offset, end);
    const pattern = bytesOf(typeof value === 'string' ? encodingNamed(encoding).encode(value) : value);
    if (pattern.length === 0) throw errors().invalidArgValue('value', value);
    const target = this.subarray(offset, end);
    target.set(pattern.subarray(0, target.length));
    for (let filled = pattern.length; filled < target.length; filled *= 2) target.copyWithin(filled, 0, filled);
    return this;
  }

  /** @param {Uint8Array} target */
  copy(target, targetStart = 0, sourceStart = 0, sourceEnd = this.length) {
    checkBytes(target, 'target');
    if (targetStart < 0) throw errors().outOfRange('targetStart', '>= 0', targetStart);
    if (sourceEnd < 0) throw errors().outOfRange('sourceEnd', '>= 0', sourceEnd);
    checkIndex(Math.trunc(sourceStart), 'sourceStart', this.length);
    if (targetStart >= target.length) return 0;
    const part = this.subarray(sourceStart, Math.min(sourceEnd, sourceStart + target.length - targetStart));
    target.set(part, targetStart);
    return part.length;
  }

  /** @param {Uint8Array} target */
  compare(target, targetStart = 0, targetEnd = target?.length, sourceStart = 0, sourceEnd = this.length) {
    checkBytes(target, 'target');
    checkIndex(targetStart, 'targetStart', 2 ** 32);
    checkIndex(targetEnd, 'targetEnd', target.length);
    checkIndex(sourceStart, 'sourceStart', 2 ** 32);
    checkIndex(sourceEnd, 'sourceEnd', this.length);
    return native.compare(this.subarray(sourceStart, sourceEnd), target.subarray(targetStart, targetEnd));
  }

  /** @param {Uint8Array} other */
  equals(other) {
    checkBytes(other, 'otherBuffer');
    return native.compare(this, other) === 0;
  }

  /** @type {(value: any, offset?: any, encoding?: string) => number} */
  indexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, true);
  }

  /** @type {(value: any, offset?: any, encoding?: string) => number} */
  lastIndexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, false);
  }

  /** @type {(value: any, offset?: any, encoding?: string) => boolean} */
  includes(value, offset, encoding) {
    return this.indexOf(value, offset, encoding) >= 0;
  }

  /** @type {(start?: number, end?: number) => Bytes} Shares its memory, unlike the `slice` of a typed array. */
  slice(start, end) {
    return /** @type {Bytes} */ (this.subarray(start, end));
  }

  swap16() {
    return swap(this, 2);
  }

  swap32() {
    return swap(this, 4);
  }

  swap64() {
    return swap(this, 8);
  }

  toJSON() {
    return { type: 'Buffer', data: [...this] };
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    const shown = this.toString('hex', 0, INSPECT_MAX_BYTES).replace(/..(?!$)/g, '$& ');
    const left = this.length - INSPECT_MAX_BYTES;
    return `<Buffer ${shown}${left > 0 ? ` ... ${left} more byte${left > 1 ? 's' : ''}` : ''}>`;
  }
}

Object.assign(Bytes.prototype, require('./buffer-numbers'), { toLocaleString: Bytes.prototype.toString });

module.exports = { Bytes, INSPECT_MAX_BYTES, checkBytes, checkIndex };
