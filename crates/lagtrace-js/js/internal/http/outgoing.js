'use strict';

const native = binding('http');
const { codedError } = require('../errors');
const { validateString } = require('../validators');
const { HIGH_WATER_MARK, Stream, toChunk, withDefaults, writeAfterDestroy, writeAfterEnd } = require('../stream/base');

/** @typedef {import('../stream/base').Done} Done */

/** @type {(fields: any) => [string, any][]} From an object, a list of pairs, or names and values in turn. */
function fieldPairs(fields) {
  if (!Array.isArray(fields)) return Object.entries(fields);
  return Array.isArray(fields[0]) ? fields : fields.flatMap((name, i) => (i % 2 === 0 ? [[name, fields[i + 1]]] : []));
}

const DEFAULTS = {
  _family: 'http',
  socket: /** @type {any} */ (null),
  shouldKeepAlive: true,
  /** What was written before there was a socket. */
  _waiting: /** @type {[Uint8Array, Done | undefined][] | undefined} */ (undefined),
  setHeader: native.setHeader,
  end: native.end,
  _toChunk: toChunk,
};

/**
 * What a server's response and a client's request share: headers, and a body to write. Its state and the methods that
 * every reply needs are in `src/objects/http/`.
 */
class OutgoingMessage extends withDefaults(Stream, DEFAULTS) {
  constructor() {
    super();
    this._message = native.createMessage();
  }

  get connection() {
    return this.socket;
  }

  get headersSent() {
    return native.headersSent(this);
  }

  get writableEnded() {
    return native.ended(this);
  }

  get writableFinished() {
    return native.finished(this);
  }

  get finished() {
    return this.writableEnded;
  }

  get writable() {
    return !this.writableEnded && !this.destroyed;
  }

  get writableLength() {
    return this.socket?.writableLength ?? this._waiting?.reduce((sum, [bytes]) => sum + bytes.length, 0) ?? 0;
  }

  get writableHighWaterMark() {
    return HIGH_WATER_MARK;
  }

  get writableNeedDrain() {
    return this.writable && Boolean(this.socket?.writableNeedDrain);
  }

  /** @type {(name: string, value: unknown) => this} */
  appendHeader(name, value) {
    native.checkValue(name, value);
    const known = this.getRawHeaderNames().find((header) => header.toLowerCase() === `${name}`.toLowerCase());
    return known ? this.setHeader(known, [this.getHeader(known), value].flat()) : this.setHeader(name, value);
  }

  /** @param {Map<string, unknown>} headers */
  setHeaders(headers) {
    for (const [name, value] of headers) this.setHeader(name, value);
    return this;
  }

  /** @param {any} headers an object, or a list in which a name may repeat */
  _addHeaders(headers) {
    if (Array.isArray(headers)) {
      for (const [name] of fieldPairs(headers)) native.removeHeader(this._message, name);
      for (const [name, value] of fieldPairs(headers)) this.appendHeader(name, value);
    } else {
      for (const name of Object.keys(headers)) native.setHeader.call(this, name, headers[name]);
    }
  }

  /** @param {string} name */
  getHeader(name) {
    validateString(name, 'name');
    return native.getHeader(this._message, name);
  }

  /** @param {string} name */
  hasHeader(name) {
    return this.getHeader(name) !== undefined;
  }

  /** @param {string} name */
  removeHeader(name) {
    validateString(name, 'name');
    native.removeHeader(this._message, name);
  }

  getRawHeaderNames() {
    return native.headerNames(this._message);
  }

  getHeaderNames() {
    return this.getRawHeaderNames().map((name) => name.toLowerCase());
  }

  getHeaders() {
    return Object.setPrototypeOf(
      Object.fromEntries(this.getHeaderNames().map((name) => [name, this.getHeader(name)])),
      null,
    );
  }

  /** @param {unknown} trailers */
  addTrailers(trailers) {
    for (const [name, value] of fieldPairs(trailers)) native.setTrailer(this._message, name, value);
  }

  /**
   * Fixes the head.
   * @abstract
   * @param {string | Uint8Array} [_wholeBody] if it is known
   */
  _startMessage(_wholeBody) {
    throw codedError(Error, 'ERR_METHOD_NOT_IMPLEMENTED', 'The _implicitHeader() method is not implemented');
  }

  flushHeaders() {
    if (!this.headersSent) this._startMessage();
    this._send(native.frame(this._message, ''));
  }

  /** @type {(data: unknown, encoding?: any, callback?: Done) => boolean} */
  write(data, encoding, callback) {
    if (typeof encoding === 'function') return this.write(data, undefined, encoding);
    const chunk = toChunk(data, encoding);
    if (this.writableEnded || this.destroyed) return this._refuse(callback);
    if (!this.headersSent) this._startMessage();
    // The writes of one callback go out together.
    if (this.socket?.writableCorked === 0) {
      this.cork();
      process.nextTick(() => this.uncork());
    }
    return this._send(native.frame(this._message, chunk), callback);
  }

  /** @type {(data: unknown, callback: Done | undefined) => void} `end` was called once more. */
  _endAgain(data, callback) {
    if (data) this._refuse(callback);
    else if (callback && this.writableFinished) process.nextTick(callback, writeAfterEnd());
    else if (callback) this.once('finish', callback);
  }

  /** @param {Uint8Array} bytes what `end` could not send at once */
  _sendLast(bytes) {
    const { socket } = this;
    this._send(bytes, (error) => error || this._finish());
    while (socket?.writableCorked > 0) socket.uncork();
  }

  /** The system has taken the whole message. */
  _finish() {
    native.finish.call(this);
  }

  /** @param {Done | undefined} callback */
  _refuse(callback) {
    const error = this.writableEnded ? writeAfterEnd() : writeAfterDestroy();
    process.nextTick(() => {
      callback?.(error);
      if (!this.destroyed) this._emit('error', error);
    });
    return false;
  }

  /** @type {(bytes: Uint8Array, callback?: Done) => boolean} */
  _send(bytes, callback) {
    const { socket } = this;
    if (socket !== null) return !socket.writableEnded && !socket.destroyed && socket._enqueue(bytes, callback);
    (this._waiting ??= []).push([bytes, callback]);
    return false;
  }

  /** @param {any} socket */
  _attach(socket) {
    this.socket = socket;
    if (this._waiting === undefined) return;
    this.cork();
    const hasRoom = this._waiting.splice(0).reduce((_, [bytes, callback]) => this._send(bytes, callback), true);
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

for (const flag of /** @type {const} */ (['destroyed', 'closed'])) {
  Object.defineProperty(OutgoingMessage.prototype, flag, {
    get() {
      return native[flag](this);
    },
    set(value) {
      native[flag](this, value);
    },
    configurable: true,
  });
}

module.exports = { OutgoingMessage };
