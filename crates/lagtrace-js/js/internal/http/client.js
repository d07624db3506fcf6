'use strict';

const native = binding('http');
const parser = binding('http_parser');
const { Buffer } = require('../../buffer');
const { Bytes } = require('../bytes');
const { codedError } = require('../errors');
const { refuseOptions } = require('../validators');
const { toPort } = require('../net/address');
const { connectionReset } = require('../system-error');
const { URL } = require('../url');
const { Agent } = require('./agent');
const defaults = require('./defaults');
const { HEAD, IncomingMessage, parseError } = require('./incoming');
const { OutgoingMessage } = require('./outgoing');

const USUALLY_BODILESS = ['GET', 'HEAD', 'DELETE', 'OPTIONS', 'TRACE', 'CONNECT'];

/** @param {unknown} input */
function urlOptions(input) {
  const { protocol, hostname, port, pathname, search, username, password } = /** @type {any} */ (new URL(input));
  const auth = username || password ? decodeURIComponent(`${username}:${password}`) : undefined;
  return { protocol, hostname: hostname.replace(/^\[|\]$/g, ''), port, path: pathname + search, auth };
}

class ClientRequest extends OutgoingMessage {
  aborted = false;
  reusedSocket = false;
  /** @type {InstanceType<typeof IncomingMessage> | null} */
  res = null;
  #parser;
  /** @type {number | undefined} */
  #timeout;
  #isResponseFull = false;
  #hasInputEnded = false;
  #socketListeners = Object.entries({
    error: (/** @type {Error} */ error) => this._emit('error', error),
    close: (/** @type {boolean} */ hadError) => this.#onSocketClose(hadError),
    drain: () => this._emit('drain'),
    timeout: () => [this, this.res].forEach((message) => message?._emit('timeout')),
  });

  /** @param {any[]} args a URL, options and a listener, each optional */
  constructor(...args) {
    super();
    if (typeof args.at(-1) === 'function') this.once('response', args.pop());
    const isUrl = typeof args[0] === 'string' || typeof args[0]?.href === 'string';
    const options = { ...(isUrl ? urlOptions(args.shift()) : {}), ...args[0] };

    this.protocol = options.protocol ?? 'http:';
    this.host = options.hostname || options.host || 'localhost';
    this.path = options.path || '/';
    native.checkName(options.method || 'GET', 'Method');
    this.method = (options.method || 'GET').toUpperCase();
    if (this.protocol !== 'http:') {
      throw codedError(
        TypeError,
        'ERR_INVALID_PROTOCOL',
        `Protocol "${this.protocol}" not supported. Expected "http:"`,
      );
    }
    if (/[^\x21-\xff]/.test(this.path))
      throw codedError(TypeError, 'ERR_UNESCAPED_CHARACTERS', 'Request path contains unescaped characters');
    refuseOptions(options, ['socketPath', 'createConnection', 'localAddress', 'localPort', 'lookup']);
    const port = toPort(options.port || 80, 'Port');

    if (options.headers) this._addHeaders(options.headers);
    if (!this.hasHeader('host') && options.setHost !== false) {
      this.setHeader(
        'Host',
        (this.host.includes(':') ? `[${this.host}]` : this.host) + (port === 80 ? '' : `:${port}`),
      );
    }
    if (options.auth && !this.hasHeader('authorization')) {
      this.setHeader('Authorization', `Basic ${Buffer.from(options.auth).toString('base64')}`);
    }

    this.#parser = parser.open(options.maxHeaderSize ?? defaults.maxHeaderSize);
    this.#timeout = options.timeout;
    /** @type {InstanceType<typeof Agent>} */
    this.agent = options.agent === false ? new Agent() : (options.agent ?? defaults.globalAgent);
    this.shouldKeepAlive = this.agent.keepAlive || this.agent.maxSockets < Infinity;
    this._destroyOnAbort(options.signal);
    this.agent.addRequest(this, { host: this.host, port });
    if (this.hasHeader('expect')) this.flushHeaders();
  }

  /** @param {string | Uint8Array} [wholeBody] */
  _startMessage(wholeBody) {
    const isFramed = this.hasHeader('content-length') || this.hasHeader('transfer-encoding');
    const hasBody = isFramed || wholeBody?.length !== 0 || !USUALLY_BODILESS.includes(this.method);
    const firstLine = `${this.method} ${this.path} HTTP/1.1\r\n`;
    this.shouldKeepAlive = native.startRequest(this._message, firstLine, hasBody, Boolean(this.shouldKeepAlive));
  }

  /** @type {(socket: any, isReused: boolean) => void} */
  _useSocket(socket, isReused) {
    this.reusedSocket = isReused;
    for (const [name, listener] of this.#socketListeners) socket.on(name, listener);
    socket._consumer = (/** @type {ArrayBuffer | undefined} */ bytes) => {
      if (bytes === undefined) this.#hasInputEnded = true;
      else if (this.res?.complete) socket.destroy();
      else parser.push(this.#parser, bytes);
      this.#advance();
    };
    if (this.#timeout !== undefined) socket.setTimeout(this.#timeout);
    this._attach(socket);
    process.nextTick(() => this._emit('socket', socket));
  }

  #advance() {
    while (!this.destroyed && !this.socket.destroyed && !this.#isResponseFull && !this.res?.complete) {
      const part = parser.next(this.#parser, this.method === 'HEAD' || this.method === 'CONNECT');
      if (part === undefined) break;
      if (Array.isArray(part)) this.#onHead(part[0], part[1], part[2], part[3]);
      else if (typeof part === 'string') this.res?._complete(part);
      else if (part instanceof ArrayBuffer) this.#isResponseFull = !this.res?._push(new Bytes(part));
      else this.socket.destroy(parseError(part));
    }
    if (this.destroyed) return;
    this.socket._setReading(!this.#isResponseFull);
    if (!this.#hasInputEnded || this.#isResponseFull) return;
    if (parser.endsWithInput(this.#parser)) this.res?._complete('');
    this.socket.destroy();
  }

  /** @type {(flags: number, statusCode: number, statusMessage: string, headerLines: string) => void} */
  #onHead(flags, statusCode, statusMessage, headerLines) {
    const onRoom = () => {
      if (this.#isResponseFull) process.nextTick(() => this.#advance());
      this.#isResponseFull = false;
    };
    const response = new IncomingMessage(this.socket, headerLines);
    response._begin(flags, { onRoom });
    Object.assign(response, { statusCode, statusMessage, req: this });
    if (statusCode === 101 || this.method === 'CONNECT') {
      const event = statusCode === 101 ? 'upgrade' : 'connect';
      const { socket } = this;
      const rest = this.#leaveSocket();
      socket.setTimeout(0).emit('agentRemove');
      if (!this._emit(event, response, socket, rest)) socket.destroy();
    } else if (statusCode < 200) {
      if (statusCode === 100) this._emit('continue');
      this._emit('information', response);
    } else {
      this.res = response;
      this.shouldKeepAlive &&= (flags & HEAD.KEEP_ALIVE) !== 0;
      response.once('end', () => this.#finishExchange());
      if (!this._emit('response', response)) response.resume();
    }
  }

  _finish() {
    super._finish();
    this.#finishExchange();
  }

  #finishExchange() {
    if (this.destroyed || !this.res?.readableEnded) return;
    const { socket } = this;
    if (!this.shouldKeepAlive || !socket.writable) socket.destroySoon();
    else if (!this.writableFinished) return;
    else if (this.#leaveSocket().length > 0) socket.destroy();
    else process.nextTick(() => socket.emit('free'));
  }

  /** Returns what was read and not parsed. */
  #leaveSocket() {
    for (const [name, listener] of this.#socketListeners) this.socket.off(name, listener);
    this.socket._consumer = undefined;
    this.destroyed = true;
    process.nextTick(() => this._emitClosed(undefined));
    return new Bytes(parser.close(this.#parser));
  }

  /** @param {boolean} hadError */
  #onSocketClose(hadError) {
    this.#leaveSocket();
    if (this.res === null && !hadError) this._emit('error', connectionReset('socket hang up'));
    else if (this.res && !this.res.complete) this.res._abort();
  }

  /** @type {(error: unknown, done: (error: unknown) => void) => void} */
  _destroy(error, done) {
    if (this.socket) this.socket.destroy(error);
    else done(error ?? connectionReset('socket hang up'));
  }

  abort() {
    if (!this.aborted) process.nextTick(() => this._emit('abort'));
    this.aborted = true;
    this.destroy();
  }

  /** @type {(ms: number, listener?: () => void) => this} */
  setTimeout(ms, listener) {
    if (listener) this.once('timeout', listener);
    this.#timeout = ms;
    if (!this.destroyed) this.socket?.setTimeout(ms);
    return this;
  }

  /** @param {boolean} [noDelay] */
  setNoDelay(noDelay) {
    if (this.socket) this.socket.setNoDelay(noDelay);
    else this.once('socket', (socket) => socket.setNoDelay(noDelay));
  }
}

module.exports = { ClientRequest };
