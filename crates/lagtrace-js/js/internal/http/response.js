'use strict';

const writer = binding('http_writer');
const { codedError } = require('../errors');
const { withDefaults } = require('../stream/base');
const { STATUS_CODES } = require('./names');
const { OutgoingMessage, TERMS, headersSent } = require('./outgoing');

/** @typedef {{ server: { keepAliveTimeout: number }, onResponseSent(response: any): void, onEventStream(): void }} Owner */

const { HAS_BODY, IS_WHOLE, KEEP_ALIVE, PEER_IS_1_1, SEND_DATE } = TERMS;

/** @type {Record<number, string | undefined>} */
const usualFirstLines = {};

/** @type {(code: number, reason: string | undefined) => string} */
function firstLine(code, reason) {
  if (!reason) return (usualFirstLines[code] ??= `HTTP/1.1 ${code} ${STATUS_CODES[code] ?? 'unknown'}\r\n`);
  writer.checkValue('statusMessage', reason);
  return `HTTP/1.1 ${code} ${reason}\r\n`;
}

const DEFAULTS = {
  statusCode: 200,
  statusMessage: /** @type {string | undefined} */ (undefined),
  sendDate: true,
};

class ServerResponse extends withDefaults(OutgoingMessage, DEFAULTS) {
  /**
   * @param {InstanceType<typeof import('./incoming').IncomingMessage>} request
   * @param {Owner} [owner]
   */
  constructor(request, owner) {
    super();
    this.req = request;
    this.socket = request.socket;
    this._owner = owner;
  }

  /** @param {string | Uint8Array} [wholeBody] */
  _startMessage(wholeBody) {
    // Middleware wraps `writeHead` to see every head, so all heads go through it.
    this._isWhole = wholeBody !== undefined;
    this.writeHead(this.statusCode);
  }

  /** @type {(statusCode: number, reason?: any, headers?: any) => this} */
  writeHead(statusCode, reason, headers) {
    if (this.headersSent) throw headersSent('write');
    const code = statusCode | 0;
    if (code < 100 || code > 999)
      throw codedError(RangeError, 'ERR_HTTP_INVALID_STATUS_CODE', `Invalid status code: ${statusCode}`);
    if (typeof reason === 'string') this.statusMessage = reason;
    else headers ??= reason;
    const line = firstLine(code, this.statusMessage);
    if (headers) this._addHeaders(headers);

    const { req: request } = this;
    const terms =
      (request.method !== 'HEAD' && code >= 200 && code !== 204 && code !== 304 ? HAS_BODY : 0) |
      (this._isWhole ? IS_WHOLE : 0) |
      (request.httpVersionMinor === 1 ? PEER_IS_1_1 : 0) |
      (this.shouldKeepAlive ? KEEP_ALIVE : 0) |
      (this.sendDate ? SEND_DATE : 0);
    const keepAlive = writer.start(this._message, line, terms, this._owner?.server.keepAliveTimeout ?? 0);
    if (keepAlive !== this.shouldKeepAlive) this.shouldKeepAlive = keepAlive;
    if (code !== this.statusCode) this.statusCode = code;
    this.statusMessage ||= STATUS_CODES[code] ?? 'unknown';
    this.headersSent = true;
    if (!this._isWhole && `${this.getHeader('content-type')}`.startsWith('text/event-stream')) this._owner?.onEventStream();
    return this;
  }

  /** @param {string} name */
  removeHeader(name) {
    super.removeHeader(name);
    if (name.toLowerCase() === 'date') this.sendDate = false;
  }

  /** @param {() => void} [callback] */
  writeContinue(callback) {
    this.socket?.write('HTTP/1.1 100 Continue\r\n\r\n', callback);
  }

  /** @type {(ms: number, listener?: () => void) => this} */
  setTimeout(ms, listener) {
    if (listener) this.on('timeout', listener);
    this.socket?.setTimeout(ms);
    return this;
  }

  _finish() {
    this.socket = null;
    super._finish();
    this._owner?.onResponseSent(this);
  }

  /** The exchange is over, finished or not. */
  _close() {
    this.destroyed = this.closed = true;
    if (this._events) this._emit('close');
  }

  /** @param {unknown} error */
  _destroy(error) {
    this.socket?.destroy(error);
  }
}

module.exports = { ServerResponse };
