'use strict';

const { codedError } = require('../errors');
const { validateHeaderValue } = require('./fields');
const { STATUS_CODES } = require('./names');
const { OutgoingMessage } = require('./outgoing');

/** @typedef {{ keepAliveLine: string, onResponseSent(response: any): void }} Owner */

let dateSecond = 0;
let dateLine = '';

function currentDateLine() {
  const second = Math.floor(Date.now() / 1000);
  if (second !== dateSecond) [dateSecond, dateLine] = [second, `Date: ${new Date().toUTCString()}\r\n`];
  return dateLine;
}

class ServerResponse extends OutgoingMessage {
  statusCode = 200;
  /** @type {string | undefined} */
  statusMessage;
  sendDate = true;
  #owner;
  /** @type {number | undefined} Passed around `writeHead`, which middleware wraps to see every head. */
  #bodyLength;

  /**
   * @param {InstanceType<typeof import('./incoming').IncomingMessage>} request
   * @param {Owner} [owner]
   */
  constructor(request, owner) {
    super();
    this.req = request;
    this.#owner = owner;
  }

  /** @param {number} [bodyLength] */
  _startMessage(bodyLength) {
    this.#bodyLength = bodyLength;
    this.writeHead(this.statusCode);
  }

  /** @type {(statusCode: number, reason?: any, headers?: any) => this} */
  writeHead(statusCode, reason, headers) {
    this._checkHeadersOpen('write');
    const code = statusCode | 0;
    if (code < 100 || code > 999) throw codedError(RangeError, 'ERR_HTTP_INVALID_STATUS_CODE', `Invalid status code: ${statusCode}`);
    if (typeof reason === 'string') this.statusMessage = reason;
    else headers ??= reason;
    if (this.statusMessage) validateHeaderValue('statusMessage', this.statusMessage);
    else this.statusMessage = STATUS_CODES[code] ?? 'unknown';
    this.statusCode = code;
    if (headers) this._addHeaders(headers);
    this._hasBody = this.req.method !== 'HEAD' && code >= 200 && code !== 204 && code !== 304;
    this._composeHead(
      `HTTP/1.1 ${code} ${this.statusMessage}\r\n`,
      this.sendDate && !this._fields.has('date') ? currentDateLine() : '',
      this.#owner?.keepAliveLine ?? '',
      this.req.httpVersionMinor === 1,
      this.#bodyLength,
    );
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

  _finished() {
    this.socket = null;
    super._finished();
    this.#owner?.onResponseSent(this);
  }

  /** The exchange is over, finished or not. */
  _close() {
    this.destroyed = true;
    this._emitClosed(undefined);
  }

  /** @param {unknown} error */
  _destroy(error) {
    this.socket?.destroy(error);
  }
}

module.exports = { ServerResponse };
