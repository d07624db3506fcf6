'use strict';
// The arguments that the functions of `fs` share.

const { constants } = binding('fs');

const errors = () => require('../errors');
const validators = () => require('../validators');
const { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_SYNC, O_TRUNC, O_WRONLY } = constants;

/** @type {(path: any, name?: string) => string} */
function toPath(path, name = 'path') {
  let text = path;
  if (path instanceof Uint8Array) {
    text = require('../encodings').utf8.decode(path);
  } else if (typeof path?.href === 'string' && path.protocol) {
    text = require('../../url').fileURLToPath(path);
  }
  if (typeof text !== 'string') throw errors().invalidArgType(name, ['string', 'Buffer', 'URL'], path);
  if (text.includes('\0'))
    throw errors().invalidArgValue(name, path, 'must be a string, Uint8Array, or URL without null bytes');
  return text.toWellFormed();
}

/** @type {(fd: any) => number} */
function toDescriptor(fd) {
  if (fd !== (fd | 0) || fd < 0) validators().validateInteger(fd, 'fd', 0, 2 ** 31 - 1);
  return fd;
}

/** @type {(flags: any) => number} */
function toFlags(flags) {
  if (typeof flags === 'number') return flags;
  if (!/^(rs?|sr|[wa]x?|x[wa]|as|sa)\+?$/.test(flags)) throw errors().invalidArgValue('flags', flags);
  /** @type {Record<string, number>} */
  const letters = { w: O_CREAT | O_TRUNC, a: O_CREAT | O_APPEND, x: O_EXCL, s: O_SYNC };
  const access = flags.includes('+') ? O_RDWR : flags.includes('r') ? O_RDONLY : O_WRONLY;
  return [...flags].reduce((bits, letter) => bits | letters[letter], access);
}

/** @type {(mode: any) => number} */
function toMode(mode) {
  if (typeof mode === 'string' && /^[0-7]+$/.test(mode)) return parseInt(mode, 8);
  if (typeof mode === 'string')
    throw errors().invalidArgValue('mode', mode, 'must be a 32-bit unsigned integer or an octal string');
  if (mode !== mode >>> 0) validators().validateInteger(mode, 'mode', 0, 2 ** 32 - 1);
  return mode;
}

/** @type {(position: any) => number} A negative one stands for the file's own position. */
function toPosition(position) {
  if (position === undefined || position === null) return -1;
  validators().validateInteger(typeof position === 'bigint' ? Number(position) : position, 'position', -1);
  return Number(position);
}

/** @type {(time: any) => number} */
function toSeconds(time) {
  const seconds = time instanceof Date ? time.getTime() / 1000 : typeof time === 'string' ? Number(time) : time;
  if (!Number.isFinite(seconds)) throw errors().invalidArgType('time', ['number', 'Date'], time);
  return seconds;
}

/** @type {(options: any) => Record<string, any>} A string stands for the encoding. */
function toOptions(options) {
  if (options === undefined || options === null) return {};
  if (typeof options === 'string') return toOptions({ encoding: options });
  if (typeof options !== 'object') throw errors().invalidArgType('options', ['string', 'object'], options);
  const { encoding, signal } = options;
  if (encoding && encoding !== 'buffer' && !require('../encodings').findEncoding(encoding)) {
    throw errors().invalidArgValue('encoding', encoding, 'is invalid encoding');
  }
  if (signal !== undefined) validators().validateAbortSignal(signal, 'options.signal');
  return options;
}

/** @type {(data: unknown, encoding: unknown, name: string) => Uint8Array} */
function toBytes(data, encoding, name) {
  const { bytesOf, encodingNamed } = require('../encodings');
  if (typeof data === 'string') return bytesOf(encodingNamed(encoding).encode(data));
  if (ArrayBuffer.isView(data)) return bytesOf(data);
  throw errors().invalidArgType(name, ['string', 'Buffer', 'TypedArray', 'DataView'], data);
}

/**
 * The part of a buffer and the place in the file that `read` or `write` is given, as options or one by one.
 * @type {(buffer: any, rest: any[]) => [Uint8Array, number]}
 */
function toRange(buffer, rest) {
  if (!ArrayBuffer.isView(buffer))
    throw errors().invalidArgType('buffer', ['Buffer', 'TypedArray', 'DataView'], buffer);
  const range =
    typeof rest[0] === 'object' && rest[0] !== null ? rest[0] : { offset: rest[0], length: rest[1], position: rest[2] };
  const offset = range.offset ?? 0;
  validators().validateInteger(offset, 'offset', 0, buffer.byteLength);
  const room = buffer.byteLength - offset;
  const length = range.length ?? room;
  if (length < 0 || length > room) throw errors().outOfRange('length', length < 0 ? '>= 0' : `<= ${room}`, length);
  return [new Uint8Array(buffer.buffer, buffer.byteOffset + offset, length), toPosition(range.position)];
}

module.exports = { toBytes, toDescriptor, toFlags, toMode, toOptions, toPath, toPosition, toRange, toSeconds };
