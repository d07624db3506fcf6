'use strict';
// One client of an HTTP server.
//
// Its requests are served one at a time, and the next is not parsed until the system has taken the whole response
// before it. With a cap on what is read ahead, that bounds the memory a client can hold.

const parser = binding('http_parser');
const { elapsed } = binding('scheduling');
const { setHousekeeping } = binding('timers');
const { clearTimeout } = require('../../timers');
const { Bytes } = require('../bytes');
const { codedError } = require('../errors');
const { emitTraced } = require('../traced');
const { HEAD, IncomingMessage, parseError } = require('./incoming');
const { METHODS, STATUS_CODES } = require('./names');
const { Recording, watch } = require('./recording');
const { ServerResponse } = require('./response');

const MAX_READ_AHEAD = 64 * 1024;
/** An idle connection outlives the time it announces, so that a client's last-moment request is not reset. */
const KEEP_ALIVE_GRACE = 1000;
const KNOWN_METHODS = new Set(METHODS);
/** @type {Record<string, number | undefined>} */
const STATUS_OF_ERROR = { HPE_HEADER_OVERFLOW: 431, HPE_CHUNK_EXTENSIONS_OVERFLOW: 413, ERR_HTTP_REQUEST_TIMEOUT: 408 };

/** A deadline that is moved far more often than it is met, so its timer is left alone while it is early enough. */
class Deadline {
  #at = Infinity;
  #timerAt = Infinity;
  /** @type {any} */
  #timer;

  /** @param {() => void} onMissed */
  constructor(onMissed) {
    /** @type {(() => void) | undefined} */
    this.onMissed = onMissed;
  }

  /** @param {number} ms from now; 0 for never */
  set(ms) {
    this.#at = ms > 0 ? elapsed() + ms : Infinity;
    if (this.#at < this.#timerAt) this.#arm(ms);
  }

  /** @param {number} ms */
  #arm(ms) {
    clearTimeout(this.#timer);
    this.#timerAt = this.#at;
    const checkDeadline = () => {
      const left = this.#at - elapsed();
      this.#timerAt = Infinity;
      if (left <= 0) this.onMissed?.();
      else if (left < Infinity) this.#arm(left);
    };
    this.#timer = setHousekeeping(checkDeadline, Math.ceil(ms));
  }

  cancel() {
    clearTimeout(this.#timer);
    this.#timer = this.onMissed = undefined;
  }
}

class Connection {
  /** @type {InstanceType<typeof IncomingMessage> | undefined} The request whose body is still coming. */
  #request;
  /** @type {InstanceType<typeof ServerResponse> | undefined} The response that is not yet sent. */
  #response;
  /** @type {'head' | 'exchange' | 'idle' | 'over'} */
  #state = 'head';
  #isRequestFull = false;
  #requestCount = 0;
  #deadline = new Deadline(() => this.#onDeadline());
  #all;
  #parser;
  #listeners;
  #recording;

  /**
   * @param {any} server
   * @param {any} socket
   * @param {Set<unknown>} all the server's connections
   */
  constructor(server, socket, all) {
    this.socket = socket;
    this.#all = all.add(this);
    this.server = server;
    this.#recording = watch() ? new Recording(socket) : undefined;
    this.#parser = parser.open(true, server.maxHeaderSize);
    this.#listeners = Object.entries({
      error: (/** @type {Error} */ error) => this.#fail(error),
      close: () => this.#onClose(),
      drain: () => this.#response?._emit('drain'),
      timeout: () => this.#onTimeout(),
    });
    for (const [name, listener] of this.#listeners) socket.on(name, listener);
    socket._consumer = this.#onBytes.bind(this);
    if (server.timeout) socket.setTimeout(server.timeout);
    this.#awaitHead();
  }

  get isIdle() {
    return this.#state === 'idle' || (this.#state === 'head' && this.socket.bytesRead === 0);
  }

  #awaitHead() {
    this.#state = 'head';
    this.#deadline.set(this.server.headersTimeout || this.server.requestTimeout);
  }

  /** @param {ArrayBuffer | undefined} bytes */
  #onBytes(bytes) {
    if (bytes === undefined) {
      this.#onEnd();
    } else if (this.#state !== 'over') {
      this.#recording?.onBytes(this.#request !== undefined);
      if (parser.push(this.#parser, bytes) > MAX_READ_AHEAD) this.socket._setReading(false);
      this.#advance();
    }
  }

  #onEnd() {
    const isCut = (this.#request && !this.#isRequestFull) || (this.#state === 'head' && !this.isIdle);
    if (isCut) this.#fail(parseError({ code: 'HPE_INVALID_EOF_STATE', reason: 'Invalid EOF state' }));
    else this.socket.destroySoon();
    this.socket._push(null);
  }

  #advance() {
    while (
      (this.#request ? !this.#isRequestFull : !this.#response) &&
      this.#state !== 'over' &&
      !this.socket.destroyed
    ) {
      const part = parser.next(this.#parser, false);
      if (typeof part === 'number') {
        if (part > 0 && this.#state === 'idle') this.#awaitHead();
        this.socket._setReading(true);
        return;
      }
      if (Array.isArray(part)) this.#onHead(part[0], part[1], part[2], part[3]);
      else if (typeof part === 'string') this.#onBodyEnd(part);
      else if (part instanceof ArrayBuffer) this.#isRequestFull = !this.#request?._push(new Bytes(part));
      else this.#fail(parseError(part));
    }
  }

  onRoom() {
    if (!this.#isRequestFull) return;
    this.#isRequestFull = false;
    process.nextTick(() => this.#advance());
  }

  /** @type {(flags: number, method: any, url: string, headerLines: string) => void} */
  #onHead(flags, method, url, headerLines) {
    if (!KNOWN_METHODS.has(method))
      return this.#fail(parseError({ code: 'HPE_INVALID_METHOD', reason: 'Invalid method encountered' }));
    const server = this.server;
    const request = new IncomingMessage(this.socket, flags, headerLines, this);
    request.method = method;
    request.url = url;
    this.#recording?.start(method, url, headerLines);
    if (method === 'CONNECT') return this.#handOver('connect', request);
    if (flags & HEAD.UPGRADE && server.listenerCount('upgrade') > 0) return this.#handOver('upgrade', request);

    this.#state = 'exchange';
    this.#deadline.set(flags & HEAD.HAS_BODY ? server.requestTimeout : 0);
    if (flags & HEAD.HAS_BODY) this.#request = request;
    const response = (this.#response = new ServerResponse(request, this));
    const isLast = ++this.#requestCount === server.maxRequestsPerSocket;
    if (isLast || !(flags & HEAD.KEEP_ALIVE)) response.shouldKeepAlive = false;

    if ((flags & (HEAD.IS_1_1 | HEAD.HAS_HOST)) === HEAD.IS_1_1 && server.requireHostHeader) {
      response.writeHead(400, { Connection: 'close' }).end();
    } else if (!(flags & HEAD.HAS_EXPECT && flags & HEAD.IS_1_1) || this.#meetExpectation(request, response)) {
      emitTraced(server, 'http.request', 'request', [request, response]);
    }
  }

  /** @type {(request: any, response: any) => boolean} Returns whether the request is to be served as usual. */
  #meetExpectation(request, response) {
    const wantsContinue = /\b100-continue\b/i.test(request.headers.expect);
    if (
      emitTraced(this.server, 'http.request', wantsContinue ? 'checkContinue' : 'checkExpectation', [request, response])
    )
      return false;
    if (wantsContinue) response.writeContinue();
    else response.writeHead(417).end();
    return wantsContinue;
  }

  /** @param {string} trailerLines */
  #onBodyEnd(trailerLines) {
    this.#request?._complete(trailerLines);
    this.#request = undefined;
    if (this.#response) this.#deadline.set(0);
    else this.#becomeIdle();
  }

  onEventStream() {
    this.#recording?.endWithHead();
  }

  /** @param {any} response */
  onResponseSent(response) {
    const { req: request } = response;
    this.#recording?.answered(response.statusCode);
    this.#response = undefined;
    // What the program left unread must be got out of the way of the next request.
    if (request.readableFlowing === null && (this.#request || request._events)) request.resume();
    if (!response.shouldKeepAlive) {
      this.#state = 'over';
      this.socket.destroySoon();
    } else if (!this.#request) {
      this.#becomeIdle();
    }
    response._close();
    this.#advance();
  }

  #becomeIdle() {
    if (this.#state === 'over') return;
    const ms = this.server.keepAliveTimeout;
    this.#state = 'idle';
    this.#deadline.set(ms && ms + KEEP_ALIVE_GRACE);
  }

  /** @type {(event: string, request: InstanceType<typeof IncomingMessage>) => void} Gives the socket to the program. */
  #handOver(event, request) {
    const rest = this.#release();
    request._complete('');
    this.#recording?.endWithHead();
    this.socket.once('close', () => this.#recording?.aborted(0));
    if (!emitTraced(this.server, `http.${event}`, event, [request, this.socket, rest])) this.socket.destroy();
  }

  /** Leaves no cycle behind, so that a connection is freed at once and not by a collection. */
  #release() {
    this.#state = 'over';
    this.#deadline.cancel();
    this.#all.delete(this);
    for (const [name, listener] of this.#listeners.splice(0)) this.socket.off(name, listener);
    this.socket._consumer = undefined;
    return new Bytes(parser.close(this.#parser));
  }

  #onDeadline() {
    if (this.#state === 'idle' || this.#state === 'over') this.socket.destroy();
    else this.#fail(codedError(Error, 'ERR_HTTP_REQUEST_TIMEOUT', 'Request timeout'));
  }

  #onTimeout() {
    const heard = [this.#request, this.#response, this.server].map((each) => each?.emit('timeout', this.socket));
    if (!heard.includes(true)) this.socket.destroy();
  }

  /** @param {Error & { code?: string }} error */
  #fail(error) {
    if (this.#state === 'over') return;
    this.#state = 'over';
    // If a `clientError` listener leaves the socket open, this closes it.
    this.#deadline.set(this.server.headersTimeout);
    if (emitTraced(this.server, 'http.clientError', 'clientError', [error, this.socket])) return;
    const status = STATUS_OF_ERROR[`${error.code}`] ?? 400;
    if (this.socket.writable && (this.#response ? !this.#response.headersSent : !this.#request)) {
      this.socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
    }
    this.socket.destroy();
  }

  #onClose() {
    this.#recording?.aborted(this.#response?.headersSent ? this.#response.statusCode : 0);
    this.#release();
    (this.#request ?? this.#response?.req)?._abort();
    this.#response?._close();
    this.#request = this.#response = undefined;
  }
}

module.exports = { Connection };
