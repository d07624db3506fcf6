'use strict';
// The text encodings of `Buffer`.

const native = binding('buffer');

/**
 * @typedef {object} Encoding
 * @property {string} name
 * @property {(text: string) => ArrayBuffer} encode
 * @property {(bytes: Uint8Array) => string} decode
 * @property {(text: string) => number} byteLength
 * @property {(bytes: Uint8Array) => number} unfinished how many bytes at the end need more to make up characters
 */

/**
 * The engine decodes only well-formed text, and cleaning it first is slow.
 * @type {(decode: (text: string) => Uint8Array<ArrayBuffer>, clean: (text: string) => string) => Encoding['encode']}
 */
const leniently = (decode, clean) => (text) => {
  try {
    return decode(text).buffer;
  } catch {
    return decode(clean(text)).buffer;
  }
};

/** @param {string} text */
function hexDigits(text) {
  const end = text.search(/[^0-9a-f]|$/i);
  return text.slice(0, end - (end % 2));
}

/**
 * The part of a text that counts as base64: either alphabet, up to the padding, with all else skipped.
 * @param {string} text
 */
function base64Digits(text) {
  const digits = text
    .split('=', 1)[0]
    .replaceAll('-', '+')
    .replaceAll('_', '/')
    .replace(/[^A-Za-z0-9+/]+/g, '');
  return digits.length % 4 === 1 ? digits.slice(0, -1) : digits;
}

/** @type {Encoding} */
const utf8 = {
  name: 'utf8',
  encode: native.encodeUtf8,
  decode: native.decodeUtf8,
  byteLength: native.utf8Length,
  unfinished(bytes) {
    for (let count = 1; count <= 3 && count <= bytes.length; count++) {
      // The leading ones of a character's first byte count its bytes; the other bytes have a single one.
      const leadingOnes = Math.clz32(~(bytes[bytes.length - count] << 24));
      if (leadingOnes !== 1) return leadingOnes > count && leadingOnes <= 4 ? count : 0;
    }
    return 0;
  },
};

/** @type {Encoding} */
const utf16le = {
  name: 'utf16le',
  encode: native.encodeUtf16,
  decode: native.decodeUtf16,
  byteLength: (text) => text.length * 2,
  unfinished(bytes) {
    const odd = bytes.length % 2;
    const endsInHighSurrogate = (bytes[bytes.length - odd - 1] & 0xfc) === 0xd8;
    return odd + (endsInHighSurrogate ? 2 : 0);
  },
};

/** @type {Encoding} */
const latin1 = {
  name: 'latin1',
  encode: native.encodeLatin1,
  decode: (bytes) => native.decodeLatin1(bytes, 0xff),
  byteLength: (text) => text.length,
  unfinished: () => 0,
};

/** @type {Encoding} */
const base64 = {
  name: 'base64',
  encode: leniently(Uint8Array.fromBase64, base64Digits),
  decode: (bytes) => bytes.toBase64(),
  byteLength: (text) => Math.floor(((text.length - Number(text.endsWith('=')) - Number(text.endsWith('=='))) * 3) / 4),
  unfinished: (bytes) => bytes.length % 3,
};

/** @type {Encoding} */
const hex = {
  name: 'hex',
  encode: leniently(Uint8Array.fromHex, hexDigits),
  decode: (bytes) => bytes.toHex(),
  byteLength: (text) => text.length >>> 1,
  unfinished: () => 0,
};

/** @type {Map<unknown, Encoding>} */
const ENCODINGS = new Map([
  ['utf8', utf8],
  ['utf-8', utf8],
  ['utf16le', utf16le],
  ['utf-16le', utf16le],
  ['ucs2', utf16le],
  ['ucs-2', utf16le],
  ['latin1', latin1],
  ['binary', latin1],
  ['ascii', { ...latin1, name: 'ascii', decode: (bytes) => native.decodeLatin1(bytes, 0x7f) }],
  ['base64', base64],
  [
    'base64url',
    { ...base64, name: 'base64url', decode: (bytes) => bytes.toBase64({ alphabet: 'base64url', omitPadding: true }) },
  ],
  ['hex', hex],
]);

/** @param {unknown} name */
const findEncoding = (name) => ENCODINGS.get(name) ?? ENCODINGS.get(`${name}`.toLowerCase());

/** @param {unknown} name UTF-8 if there is none */
function encodingNamed(name) {
  const encoding = name ? findEncoding(name) : utf8;
  if (encoding) return encoding;
  throw require('./errors').codedError(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${name}`);
}

/** @param {ArrayBufferView | ArrayBufferLike} source */
const bytesOf = (source) =>
  ArrayBuffer.isView(source)
    ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    : new Uint8Array(source);

/** Cuts a stream of chunks only between characters. */
class WholeCharacters {
  #held = new Uint8Array(0);

  /** @param {Encoding} encoding */
  constructor(encoding) {
    this.encoding = encoding;
  }

  /** @param {Uint8Array} chunk */
  take(chunk, isLast = false) {
    let bytes = chunk;
    if (this.#held.length > 0) {
      bytes = new Uint8Array(this.#held.length + chunk.length);
      bytes.set(this.#held);
      bytes.set(chunk, this.#held.length);
    }
    const end = bytes.length - (isLast ? 0 : this.encoding.unfinished(bytes));
    this.#held = new Uint8Array(bytes.subarray(end));
    return bytes.subarray(0, end);
  }
}

module.exports = { WholeCharacters, bytesOf, encodingNamed, findEncoding, utf8 };
