'use strict';

const native = binding('http');
const { withDefaults } = require('../stream/base');
const { STATUS_CODES } = require('./names');
const { OutgoingMessage } = require('./outgoing');

const DEFAULTS = {
  statusCode: 200,
  sendDate: true,
  _statusMessage: /** @type {string | undefined} */ (undefined),
  writeHead: native.writeHead,
  _finish: native.finish,
  _startMessage: native.startResponse,
};

/** A server makes its responses in Rust, without this constructor. */
class ServerResponse extends withDefaults(OutgoingMessage, DEFAULTS) {
  /** @param {InstanceType<typeof import('./incoming').IncomingMessage>} request */
  constructor(request) {
    super();
    this.req = request;
    this.socket = request.socket;
  }

  get statusMessage() {
    if (this._statusMessage || !this.headersSent) return this._statusMessage;
    return STATUS_CODES[this.statusCode] ?? 'unknown';
  }

  set statusMessage(text) {
    this._statusMessage = text;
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

  /** @param {unknown} error */
  _destroy(error) {
    this.socket?.destroy(error);
  }
}

module.exports = { ServerResponse };
