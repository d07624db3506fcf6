'use strict';

const { Readable } = require('../stream/readable');
const { connectionReset } = require('../system-error');

/** The bits of a parsed head's `flags`; `src/bindings/http.rs` sets them. */
const HEAD = { IS_1_1: 1, KEEP_ALIVE: 2, HAS_BODY: 4, UPGRADE: 8, HAS_HOST: 16, HAS_EXPECT: 32 };

/** When one of these is repeated, the first counts. */
const SINGLE_VALUED = new Set(
  `age authorization content-length content-type etag expires from host if-modified-since if-unmodified-since
   last-modified location max-forwards proxy-authorization referer retry-after server user-agent`.split(/\s+/),
);

/** @param {string} lines names and values in turn, one to a line */
const splitFields = (lines) => (lines === '' ? [] : lines.split('\n'));

/** @param {string[]} fields */
function mergeFields(fields) {
  /** @type {Record<string, any>} */
  const merged = {};
  for (let i = 0; i < fields.length; i += 2) {
    const name = fields[i].toLowerCase();
    const value = fields[i + 1];
    if (name === 'set-cookie') (merged[name] ??= []).push(value);
    else if (typeof merged[name] !== 'string') merged[name] = value;
    else if (!SINGLE_VALUED.has(name)) merged[name] += (name === 'cookie' ? '; ' : ', ') + value;
  }
  return merged;
}

/** A request that a server got, or a response that a client got. Its headers become objects only when asked for. */
class IncomingMessage extends Readable {
  complete = false;
  /** @type {string | null} */
  method = null;
  url = '';
  /** @type {number | null} */
  statusCode = null;
  /** @type {string | null} */
  statusMessage = null;
  #headerLines;
  #trailerLines = '';
  /** @type {Record<string, any> | undefined} */
  #headers;

  /**
   * @param {any} socket
   * @param {() => void} [onRoom] called when the program has read what was held
   */
  constructor(socket, flags = HEAD.IS_1_1, headerLines = '', onRoom = undefined) {
    super();
    this.socket = socket;
    this.httpVersionMinor = flags & HEAD.IS_1_1;
    this.#headerLines = headerLines;
    this._onRoom = onRoom;
  }

  get _kind() {
    return 'http';
  }

  get connection() {
    return this.socket;
  }

  get httpVersionMajor() {
    return 1;
  }

  get httpVersion() {
    return `1.${this.httpVersionMinor}`;
  }

  get aborted() {
    return this.destroyed && !(this.complete && this.readableEnded);
  }

  get rawHeaders() {
    return splitFields(this.#headerLines);
  }

  get headers() {
    return (this.#headers ??= mergeFields(this.rawHeaders));
  }

  set headers(headers) {
    this.#headers = headers;
  }

  get headersDistinct() {
    const distinct = Object.create(null);
    const fields = this.rawHeaders;
    for (let i = 0; i < fields.length; i += 2) (distinct[fields[i].toLowerCase()] ??= []).push(fields[i + 1]);
    return distinct;
  }

  get rawTrailers() {
    return splitFields(this.#trailerLines);
  }

  get trailers() {
    return mergeFields(this.rawTrailers);
  }

  /** @type {(ms: number, listener?: () => void) => this} */
  setTimeout(ms, listener) {
    if (listener) this.on('timeout', listener);
    this.socket.setTimeout(ms);
    return this;
  }

  _read() {
    this._onRoom?.();
  }

  /** @param {string} trailerLines */
  _complete(trailerLines) {
    this.#trailerLines = trailerLines;
    this.complete = true;
    this._push(null);
  }

  /** A server that stops reading a request can still answer it. */
  _stopIterating() {
    if (this.method !== null) this.socket = null;
    this.destroy();
    this._onRoom?.();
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
    done(this.listenerCount('error') > 0 ? error : null);
  }
}

/** @param {{ code: string, reason: string }} failure as the parser reports it */
const parseError = (failure) => Object.assign(new Error(`Parse Error: ${failure.reason}`), failure);

module.exports = { HEAD, IncomingMessage, parseError };
