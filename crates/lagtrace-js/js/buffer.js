'use strict';

const native = binding('buffer');
const { Bytes, INSPECT_MAX_BYTES, checkBytes, checkIndex } = require('./internal/bytes');
const { bytesOf, encodingNamed, findEncoding, utf8 } = require('./internal/encodings');

const errors = () => require('./internal/errors');
const validators = () => require('./internal/validators');
/** The engine's limits. */
const constants = { MAX_LENGTH: 2 ** 31 - 1, MAX_STRING_LENGTH: 2 ** 30 - 1 };

/** @type {(value: unknown) => value is ArrayBuffer} */
const isArrayBuffer = (value) => value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;

/** @type {(value: any, encodingOrOffset?: any, length?: number) => InstanceType<typeof Bytes>} */
function from(value, encodingOrOffset, length) {
  if (typeof value === 'string') {
    return new Bytes(encodingNamed(typeof encodingOrOffset === 'string' && encodingOrOffset).encode(value));
  }
  if (isArrayBuffer(value)) {
    const offset = Number(encodingOrOffset) || 0;
    const outside = offset > value.byteLength ? 'offset' : offset + Number(length) > value.byteLength && 'length';
    if (outside)
      throw errors().codedError(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', `"${outside}" is outside of buffer bounds`);
    return new Bytes(value, offset, length);
  }
  if (typeof value === 'object' && value !== null) {
    const inner = value[Symbol.toPrimitive]?.('string') ?? value.valueOf?.();
    if (inner !== value && (typeof inner === 'string' || Object(inner) === inner))
      return from(inner, encodingOrOffset, length);
    if (value.length !== undefined || ArrayBuffer.isView(value)) return new Bytes(value);
    if (value.type === 'Buffer' && Array.isArray(value.data)) return new Bytes(value.data);
  }
  throw errors().invalidArgType(
    'first argument',
    ['string', 'Buffer', 'ArrayBuffer', 'Array', 'an Array-like Object'],
    value,
  );
}

/** @type {(size: number, fill?: unknown, encoding?: string) => InstanceType<typeof Bytes>} */
function alloc(size, fill, encoding) {
  if (!(typeof size === 'number' && size >= 0 && size <= constants.MAX_LENGTH)) {
    validators().validateNumber(size, 'size', 0, constants.MAX_LENGTH);
  }
  const bytes = new Bytes(size);
  return fill === undefined || size === 0 ? bytes : bytes.fill(fill, 0, bytes.length, encoding);
}

/** @type {(value: any, encodingOrOffset?: any, length?: number) => InstanceType<typeof Bytes>} */
function Buffer(value, encodingOrOffset, length) {
  return typeof value === 'number' ? alloc(value) : from(value, encodingOrOffset, length);
}

const statics = {
  from,
  alloc,
  /** @param {number} size */
  allocUnsafe: (size) => alloc(size),
  /** @param {number} size */
  allocUnsafeSlow: (size) => alloc(size),
  /** @param {number[]} bytes */
  of: (...bytes) => new Bytes(bytes),
  /** @param {unknown} value */
  isBuffer: (value) => value instanceof Bytes,
  /** @param {unknown} name */
  isEncoding: (name) => typeof name === 'string' && findEncoding(name) !== undefined,

  /** @type {(value: unknown, encoding?: string) => number} */
  byteLength(value, encoding) {
    if (typeof value === 'string') return ((encoding && findEncoding(encoding)) || utf8).byteLength(value);
    if (ArrayBuffer.isView(value) || isArrayBuffer(value)) return value.byteLength;
    throw errors().invalidArgType('string', ['string', 'Buffer', 'ArrayBuffer'], value);
  },

  /** @type {(a: Uint8Array, b: Uint8Array) => number} */
  compare(a, b) {
    checkBytes(a, 'buf1');
    checkBytes(b, 'buf2');
    return native.compare(a, b);
  },

  /** @type {(list: Uint8Array[], length?: number) => InstanceType<typeof Bytes>} */
  concat(list, length) {
    if (!Array.isArray(list)) throw errors().invalidArgType('list', 'Array', list);
    let total = 0;
    for (let i = 0; i < list.length; i++) {
      if (!(list[i] instanceof Uint8Array)) checkBytes(list[i], `list[${i}]`);
      total += list[i].length;
    }
    if (length !== undefined && list.length > 0) checkIndex((total = length), 'length', constants.MAX_LENGTH);
    const whole = new Bytes(total);
    for (let i = 0, offset = 0; i < list.length && offset < total; offset += list[i++].length) {
      whole.set(offset + list[i].length > total ? list[i].subarray(0, total - offset) : list[i], offset);
    }
    return whole;
  },
};

Object.setPrototypeOf(Object.assign(Buffer, statics, { prototype: Bytes.prototype }), Uint8Array);
Object.defineProperty(Buffer, Symbol.species, { value: Bytes });
Bytes.prototype.constructor = Buffer;

module.exports = {
  Buffer: /** @type {typeof Buffer & typeof statics} */ (Buffer),
  INSPECT_MAX_BYTES,
  atob,
  btoa,
  constants,
  kMaxLength: constants.MAX_LENGTH,
  kStringMaxLength: constants.MAX_STRING_LENGTH,
  /** @param {ArrayBufferView | ArrayBuffer} input */
  isAscii: (input) => bytesOf(input).every((byte) => byte < 0x80),
  /** @param {ArrayBufferView | ArrayBuffer} input */
  isUtf8: (input) => native.isUtf8(bytesOf(input)),
};
