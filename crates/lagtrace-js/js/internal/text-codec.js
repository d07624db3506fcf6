'use strict';
// `TextEncoder` and `TextDecoder`.

const { isUtf8 } = binding('buffer');
const types = require('../util/types');
const { WholeCharacters, bytesOf, findEncoding, utf8 } = require('./encodings');
const { codedError, invalidArgType } = require('./errors');

/** @type {Record<string, string | undefined>} The standard's names for the encodings that are decoded here. */
const STANDARD_NAMES = { utf8: 'utf-8', utf16le: 'utf-16le', latin1: 'windows-1252', ascii: 'windows-1252' };
/** @type {Record<string, string | undefined>} */
const ALIASES = {
  'utf-16': 'utf16le',
  'iso-8859-1': 'latin1',
  'windows-1252': 'latin1',
  'us-ascii': 'latin1',
  ascii: 'latin1',
};

class TextEncoder {
  get encoding() {
    return 'utf-8';
  }

  encode(text = '') {
    return new Uint8Array(utf8.encode(`${text}`));
  }

  /** @type {(text: string, target: Uint8Array) => { read: number, written: number }} */
  encodeInto(text, target) {
    const fitting = new WholeCharacters(utf8).take(this.encode(text).subarray(0, target.length));
    target.set(fitting);
    return { read: utf8.decode(fitting).length, written: fitting.length };
  }
}

class TextDecoder {
  #characters;
  #atStart = true;

  constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
    const name = `${label}`.trim().toLowerCase();
    const encoding = findEncoding(ALIASES[name] ?? name);
    if (!encoding || !STANDARD_NAMES[encoding.name]) {
      throw codedError(RangeError, 'ERR_ENCODING_NOT_SUPPORTED', `The "${label}" encoding is not supported`);
    }
    this.#characters = new WholeCharacters(encoding);
    this.encoding = STANDARD_NAMES[encoding.name];
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
  }

  /** @param {any} input */
  decode(input = new Uint8Array(0), { stream = false } = {}) {
    if (!ArrayBuffer.isView(input) && !types.isAnyArrayBuffer(input)) {
      throw invalidArgType('input', ['SharedArrayBuffer', 'ArrayBuffer', 'ArrayBufferView'], input);
    }
    const { encoding } = this.#characters;
    const bytes = this.#characters.take(bytesOf(input), !stream);
    const isCut = encoding.name === 'utf16le' && bytes.length % 2 === 1;
    const text = encoding.decode(bytes) + (isCut ? '\ud800' : '');
    if (this.fatal && !(encoding === utf8 ? isUtf8(bytes) : text.isWellFormed())) {
      const message = `The encoded data was not valid for encoding ${this.encoding}`;
      throw codedError(TypeError, 'ERR_ENCODING_INVALID_ENCODED_DATA', message);
    }
    const start = this.#atStart && !this.ignoreBOM && text[0] === '\ufeff' ? 1 : 0;
    this.#atStart = !stream || (this.#atStart && text === '');
    return text.slice(start).toWellFormed();
  }
}

module.exports = { TextDecoder, TextEncoder };
