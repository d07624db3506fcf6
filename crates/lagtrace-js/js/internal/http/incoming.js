'use strict';

const { mergeFields } = binding('http_parser');
const { withDefaults } = require('../stream/base');
const { Readable } = require('../stream/readable');
const { connectionReset } = require('../system-error');

/** The bits of a parsed head's `flags`; `src/objects/http/parts.rs` sets them. */
const HEAD = { IS_1_1: 1, KEEP_ALIVE: 2, HAS_BODY: 4 };

/** @param {string} lines names and values in turn, one to a line */
const splitFields = (lines) => (lines === '' ? [] : lines.split('\n'));

const DEFAULTS = {
  _family: 'http',
  complete: true,
  httpVersionMajor: 1,
  httpVersionMinor: 1,
  method: /** @type {string | null} */ (null),
  url: '',
  statusCode: /** @type {number | null} */ (null),
  statusMessage: /** @type {string | null} */ (null),
  _sourceEnded: true,
  _trailerLines: '',
};

/** A request that a server got, or a response that a client got. Its headers become objects only when asked for. */
class IncomingMessage extends withDefaults(Readable, DEFAULTS) {
  /** @param {any} socket A server makes its requests in Rust, without this constructor. */
  constructor(socket, headerLines = '') {
    super();
    this.socket = socket;
    this._headerLines = headerLines;
  }

  /**
   * Needless for a message of HTTP/1.1 that has no body.
   * @param {number} flags
   * @param {{ onRoom(): void }} source is told when the program has read what was held
   */
  _begin(flags, source) {
    if (!(flags & HEAD.IS_1_1)) this.httpVersionMinor = 0;
    if (flags & HEAD.HAS_BODY) {
      this.complete = this._sourceEnded = false;
      this._source = source;
    }
  }

  get connection() {
    return this.socket;
  }

  get httpVersion() {
    return `1.${this.httpVersionMinor}`;
  }

  get aborted() {
    return this.destroyed && !(this.complete && this.readableEnded);
  }

  get rawHeaders() {
    return splitFields(this._headerLines);
  }

  /** @returns {Record<string, any>} */
  get headers() {
    return (this._headers ??= mergeFields(this._headerLines));
  }

  set headers(headers) {
    this._headers = headers;
  }

  get headersDistinct() {
    const distinct = Object.create(null);
    const fields = this.rawHeaders;
    for (let i = 0; i < fields.length; i += 2) (distinct[fields[i].toLowerCase()] ??= []).push(fields[i + 1]);
    return distinct;
  }

  get rawTrailers() {
    return splitFields(this._trailerLines);
  }

  get trailers() {
    return mergeFields(this._trailerLines);
  }

  /** @type {(ms: number, listener?: () => void) => this} */
  setTimeout(ms, listener) {
    if (listener) this.on('timeout', listener);
    this.socket.setTimeout(ms);
    return this;
  }

  _read() {
    this._source?.onRoom();
  }

  /** @param {string} trailerLines */
  _complete(trailerLines) {
    if (trailerLines) this._trailerLines = trailerLines;
    this.complete = true;
    this._push(null);
  }

  /** A server that stops reading a request can still answer it. */
  _stopIterating() {
    if (this.method !== null) this.socket = null;
    this.destroy();
    this._source?.onRoom();
  }

  /** The connection was lost. */
  _abort() {
    this.destroy(connectionReset('aborted'));
  }

  /** @type {(error: unknown, done: (error: unknown) => void) => void} */
  _destroy(error, done) {
    if (this.aborted) {
      this.emit('aborted');
      this.socket?.destroy();
    }
    // A peer that goes away must not end a process that does not listen for it.
    done(this._events?.error ? error : null);
  }

  /** @param {unknown} error */
  _emitClosed(error) {
    super._emitClosed(error);
    // Listeners usually close over their message, and only a collection would free such a cycle.
    this._events = undefined;
  }
}

/** @param {{ code: string, reason: string }} failure as the parser reports it */
const parseError = (failure) => Object.assign(new Error(`Parse Error: ${failure.reason}`), failure);

module.exports = { HEAD, IncomingMessage, parseError };
