'use strict';

const { utf8Length } = binding('buffer');
const { Buffer } = require('../../buffer');
const { codedError, validateString } = require('../errors');
const { HIGH_WATER_MARK, Stream, toChunk, writeAfterDestroy, writeAfterEnd } = require('../stream/base');
const { fieldLines, fieldPairs, validateHeaderName, validateHeaderValue } = require('./fields');

/** @typedef {import('../stream/base').Done} Done */
/** @typedef {string | Uint8Array} Chunk */

/** @param {Chunk} chunk */
const byteLength = (chunk) => (typeof chunk === 'string' ? utf8Length(chunk) : chunk.length);

/** @param {string} text of a head, which goes out as Latin-1 */
const headChunk = (text) => (utf8Length(text) === text.length ? text : Buffer.from(text, 'latin1'));

/** What a server's response and a client's request share: headers, and the framing of a body. */
class OutgoingMessage extends Stream {
  /** @type {any} */
  socket = null;
  headersSent = false;
  writableEnded = false;
  writableFinished = false;
  shouldKeepAlive = true;
  chunkedEncoding = false;
  /** @type {Map<string, [name: string, value: any]>} By name in lower case. */
  _fields = new Map();
  _hasBody = true;
  /** @type {Chunk} A head that waits to go out with the first of the body. */
  #head = '';
  #trailers = '';
  /** @type {[Chunk, Done | undefined][] | undefined} What was written before there was a socket. */
  #waiting;

  get _kind() {
    return 'http';
  }

  get connection() {
    return this.socket;
  }

  get finished() {
    return this.writableEnded;
  }

  get writable() {
    return !this.writableEnded && !this.destroyed;
  }

  get writableLength() {
    return this.socket?.writableLength ?? this.#waiting?.reduce((sum, [chunk]) => sum + chunk.length, 0) ?? 0;
  }

  get writableHighWaterMark() {
    return HIGH_WATER_MARK;
  }

  get writableNeedDrain() {
    return this.writable && Boolean(this.socket?.writableNeedDrain);
  }

  /** @param {string} verb */
  _checkHeadersOpen(verb) {
    if (!this.headersSent) return;
    throw codedError(Error, 'ERR_HTTP_HEADERS_SENT', `Cannot ${verb} headers after they are sent to the client`);
  }

  /** @type {(name: string, value: unknown) => this} */
  setHeader(name, value) {
    this._checkHeadersOpen('set');
    const key = validateHeaderName(name);
    validateHeaderValue(name, value);
    this._fields.set(key, [name, value]);
    return this;
  }

  /** @type {(name: string, value: unknown) => this} */
  appendHeader(name, value) {
    validateHeaderValue(name, value);
    const field = this._fields.get(validateHeaderName(name));
    return field ? this.setHeader(field[0], [field[1], value].flat()) : this.setHeader(name, value);
  }

  /** @param {Map<string, unknown>} headers */
  setHeaders(headers) {
    for (const [name, value] of headers) this.setHeader(name, value);
    return this;
  }

  /** @param {any} headers an object, or a list in which a name may repeat */
  _addHeaders(headers) {
    if (!Array.isArray(headers)) {
      for (const name of Object.keys(headers)) this.setHeader(name, headers[name]);
      return;
    }
    for (const [name] of fieldPairs(headers)) this._fields.delete(validateHeaderName(name));
    for (const [name, value] of fieldPairs(headers)) this.appendHeader(name, value);
  }

  /** @param {string} name */
  getHeader(name) {
    validateString(name, 'name');
    return this._fields.get(name.toLowerCase())?.[1];
  }

  /** @param {string} name */
  hasHeader(name) {
    return this.getHeader(name) !== undefined;
  }

  /** @param {string} name */
  removeHeader(name) {
    validateString(name, 'name');
    this._checkHeadersOpen('remove');
    this._fields.delete(name.toLowerCase());
  }

  getHeaderNames() {
    return [...this._fields.keys()];
  }

  getRawHeaderNames() {
    return [...this._fields.values()].map(([name]) => name);
  }

  getHeaders() {
    return Object.setPrototypeOf(Object.fromEntries(this.getHeaderNames().map((key) => [key, this.getHeader(key)])), null);
  }

  /** @param {unknown} trailers */
  addTrailers(trailers) {
    for (const [name, value] of fieldPairs(trailers)) {
      validateHeaderName(name, 'Trailer name');
      validateHeaderValue(name, value);
      this.#trailers += fieldLines(name, value);
    }
  }

  /**
   * Fixes the head, by calling `_composeHead`.
   * @abstract
   * @param {number} [_bodyLength] if the whole body is known
   */
  _startMessage(_bodyLength) {
    throw codedError(Error, 'ERR_METHOD_NOT_IMPLEMENTED', 'The _implicitHeader() method is not implemented');
  }

  /**
   * @param {string} firstLine
   * @param {string} extraLines
   * @param {string} keepAliveLine sent along if the connection stays open
   * @param {boolean} mayChunk
   * @param {number | undefined} bodyLength
   */
  _composeHead(firstLine, extraLines, keepAliveLine, mayChunk, bodyLength) {
    const fields = this._fields;
    let head = firstLine;
    for (const field of fields.values()) head += fieldLines(field[0], field[1]);

    let framing = '';
    const coding = fields.get('transfer-encoding');
    if (coding) {
      this.chunkedEncoding = this._hasBody && /\bchunked\b/i.test(coding[1]);
    } else if (this._hasBody && !fields.has('content-length')) {
      if (!mayChunk) this.shouldKeepAlive = false;
      else if (bodyLength !== undefined && !fields.has('trailer')) framing = `Content-Length: ${bodyLength}\r\n`;
      else [framing, this.chunkedEncoding] = ['Transfer-Encoding: chunked\r\n', true];
    }

    let persistence = '';
    const connection = fields.get('connection');
    if (connection) this.shouldKeepAlive = !/\bclose\b/i.test(connection[1]);
    else if (this.shouldKeepAlive) persistence = `Connection: keep-alive\r\n${fields.has('keep-alive') ? '' : keepAliveLine}`;
    else persistence = 'Connection: close\r\n';

    this.#head = headChunk(`${head}${extraLines}${persistence}${framing}\r\n`);
    this.headersSent = true;
  }

  flushHeaders() {
    if (!this.headersSent) this._startMessage();
    this.#send('');
  }

  /** @type {(data: unknown, encoding?: any, callback?: Done) => boolean} */
  write(data, encoding, callback) {
    if (typeof encoding === 'function') return this.write(data, undefined, encoding);
    const chunk = toChunk(data, encoding);
    if (!this.writable) return this.#refuse(callback);
    if (!this.headersSent) this._startMessage();
    // The writes of one callback go out together.
    if (this.socket?.writableCorked === 0) {
      this.cork();
      process.nextTick(() => this.uncork());
    }
    return this.#sendBody(chunk, '', callback);
  }

  /** @type {(data?: any, encoding?: any, callback?: Done) => this} */
  end(data, encoding, callback) {
    if (typeof data === 'function') return this.end(undefined, undefined, data);
    if (typeof encoding === 'function') return this.end(data, undefined, encoding);
    const chunk = data ? toChunk(data, encoding) : '';
    if (this.writableEnded) {
      if (data) this.#refuse(callback);
      else if (callback && this.writableFinished) process.nextTick(callback, writeAfterEnd());
      else if (callback) this.once('finish', callback);
      return this;
    }
    if (callback) this.once('finish', callback);
    if (!this.headersSent) this._startMessage(byteLength(chunk));
    this.writableEnded = true;
    if (this.destroyed) return this;
    this.#sendBody(chunk, this.chunkedEncoding ? headChunk(`0\r\n${this.#trailers}\r\n`) : '', (error) => {
      if (error) return;
      this.writableFinished = true;
      this._finished();
    });
    while (this.socket?.writableCorked > 0) this.uncork();
    return this;
  }

  /** The system has taken the whole message. */
  _finished() {
    this._emit('finish');
  }

  /** @param {Done | undefined} callback */
  #refuse(callback) {
    const error = this.writableEnded ? writeAfterEnd() : writeAfterDestroy();
    process.nextTick(() => {
      callback?.(error);
      if (!this.destroyed) this._emit('error', error);
    });
    return false;
  }

  /** @type {(chunk: Chunk, tail: Chunk, callback: Done | undefined) => boolean} */
  #sendBody(chunk, tail, callback) {
    if (!this._hasBody || chunk.length === 0) return this.#send(tail, callback);
    if (!this.chunkedEncoding) return this.#send(chunk, callback);
    this.cork();
    this.#send(`${byteLength(chunk).toString(16)}\r\n`);
    this.#send(chunk);
    this.#send('\r\n');
    const hasRoom = this.#send(tail, callback);
    this.uncork();
    return hasRoom;
  }

  /** @type {(chunk: Chunk, callback?: Done) => boolean} */
  #send(chunk, callback) {
    const head = this.#head;
    this.#head = '';
    if (typeof head === 'string' && typeof chunk === 'string') chunk = head + chunk;
    else if (head !== '') chunk = Buffer.concat([Buffer.from(head), Buffer.from(chunk)]);
    if (this.socket === null) {
      (this.#waiting ??= []).push([chunk, callback]);
      return false;
    }
    // A socket that is ending would take this for the program's mistake.
    return this.socket.writable && this.socket.write(chunk, undefined, callback);
  }

  /** @param {any} socket */
  _attach(socket) {
    this.socket = socket;
    if (this.#waiting === undefined) return;
    this.cork();
    const hasRoom = this.#waiting.splice(0).reduce((_, [chunk, callback]) => this.#send(chunk, callback), true);
    this.uncork();
    if (hasRoom && this.writable) process.nextTick(() => this._emit('drain'));
  }

  cork() {
    this.socket?.cork();
  }

  uncork() {
    this.socket?.uncork();
  }
}

module.exports = { OutgoingMessage };
