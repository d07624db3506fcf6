'use strict';
// One client of an HTTP server. `src/objects/http/connection.rs` serves its requests, and calls the methods here for
// what is unusual.

const { emitTraced } = binding('emitter');
const native = binding('http');
const { Bytes } = require('../bytes');
const { codedError } = require('../errors');
const { IncomingMessage, parseError } = require('./incoming');
const { STATUS_CODES } = require('./names');
const { ServerResponse } = require('./response');

/** @type {Record<string, number | undefined>} */
const STATUS_OF_ERROR = { HPE_HEADER_OVERFLOW: 431, HPE_CHUNK_EXTENSIONS_OVERFLOW: 413, ERR_HTTP_REQUEST_TIMEOUT: 408 };

const accept = native.makeAccept(IncomingMessage, ServerResponse, Bytes);

class Connection {
  #all;
  #handle;
  #listeners;

  /**
   * @param {any} server
   * @param {any} socket
   * @param {Set<unknown>} all the server's connections
   */
  constructor(server, socket, all) {
    this.socket = socket;
    this.server = server;
    this.#all = all.add(this);
    native.watchRequests();
    this.#handle = accept(this, server, socket);
    this.#listeners = Object.entries({
      error: (/** @type {Error} */ error) => this.#fail(error),
      close: () => this.#onClose(),
      drain: () => native.responseOf(this.#handle)?._emit('drain'),
      timeout: () => this.#onTimeout(),
    });
    for (const [name, listener] of this.#listeners) socket.on(name, listener);
    // The bytes go to Rust, so this hears only of their end.
    socket._consumer = () => this.#onEnd();
    if (server.timeout) socket.setTimeout(server.timeout);
  }

  get isIdle() {
    return native.isIdle(this.#handle);
  }

  /** The program has read what its request held. */
  onRoom() {
    if (native.makeRoom(this.#handle)) process.nextTick(() => native.advance(this.#handle));
  }

  /** @param {{ code: string, reason: string }} failure */
  onParseError(failure) {
    this.#fail(parseError(failure));
  }

  onRequestTimeout() {
    this.#fail(codedError(Error, 'ERR_HTTP_REQUEST_TIMEOUT', 'Request timeout'));
  }

  /** @type {(request: any, response: any) => boolean} Returns whether the request is dealt with. */
  refuseWithoutHost(_request, response) {
    if (!this.server.requireHostHeader) return false;
    response.writeHead(400, { Connection: 'close' }).end();
    return true;
  }

  /** @type {(request: any, response: any) => boolean} Returns whether the request is dealt with. */
  answerExpectation(request, response) {
    const wantsContinue = /\b100-continue\b/i.test(request.headers.expect);
    if (emitTraced(this.server, 'http', wantsContinue ? 'checkContinue' : 'checkExpectation', request, response)) return true;
    if (wantsContinue) response.writeContinue();
    else response.writeHead(417).end();
    return !wantsContinue;
  }

  /** @type {(request: InstanceType<typeof IncomingMessage>) => boolean} Gives the socket to the program, if it wants it. */
  tryHandOver(request) {
    const event = request.method === 'CONNECT' ? 'connect' : 'upgrade';
    if (event === 'upgrade' && this.server.listenerCount(event) === 0) return false;
    const rest = this.#release();
    request._complete('');
    native.openStream(this.#handle);
    this.socket.once('close', () => native.abort(this.#handle));
    if (!emitTraced(this.server, 'http', event, request, this.socket, rest)) this.socket.destroy();
    return true;
  }

  #onEnd() {
    if (native.isAmidRequest(this.#handle)) this.onParseError({ code: 'HPE_INVALID_EOF_STATE', reason: 'Invalid EOF state' });
    else this.socket.destroySoon();
    this.socket._push(null);
  }

  #onTimeout() {
    const told = [native.requestOf(this.#handle), native.responseOf(this.#handle), this.server];
    if (!told.map((emitter) => emitter?.emit('timeout', this.socket)).includes(true)) this.socket.destroy();
  }

  /** @param {Error & { code?: string }} error */
  #fail(error) {
    if (!native.giveUp(this.#handle) || emitTraced(this.server, 'http', 'clientError', error, this.socket)) return;
    const response = native.responseOf(this.#handle);
    const hasAnswered = response ? response.headersSent : native.requestOf(this.#handle) !== undefined;
    const status = STATUS_OF_ERROR[`${error.code}`] ?? 400;
    if (this.socket.writable && !hasAnswered) {
      this.socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
    }
    this.socket.destroy();
  }

  #onClose() {
    this.#release();
    native.abort(this.#handle);
  }

  /** Returns what was read and not parsed. */
  #release() {
    this.#all.delete(this);
    for (const [name, listener] of this.#listeners.splice(0)) this.socket.off(name, listener);
    this.socket._consumer = undefined;
    return new Bytes(native.release(this.#handle));
  }
}

module.exports = { Connection };
