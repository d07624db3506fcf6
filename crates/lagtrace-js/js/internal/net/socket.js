'use strict';

const tcp = binding('tcp');
const { clearTimeout, setTimeout } = require('../timers');
const { Bytes } = require('../bytes');
const { codedError } = require('../errors');
const { validateFunction, validateNumber } = require('../validators');
const { Readable } = require('../stream/readable');
const { writable } = require('../stream/writable');
const { socketError } = require('../system-error');
const { describeAddress, endpointArguments, isIP, lookUp, toPort } = require('./address');

/** @typedef {import('../stream/base').Done} Done */

class Socket extends writable(Readable) {
  _family = 'net';
  connecting = false;
  #isReading = true;
  /** @type {Map<string, () => void> | undefined} Settings that wait for the connection. */
  #settings;
  /** @type {any} */
  #idleTimer;
  /** @type {ReturnType<typeof describeAddress>} */
  #peer;
  /** @type {((bytes: ArrayBuffer | undefined) => void) | undefined} Takes what is read, in place of the `data` events. */
  _consumer;
  /** @type {(() => void) | undefined} Tells the server that accepted this socket that it is gone. */
  _onDestroyed;

  /**
   * @param {{ allowHalfOpen?: boolean, signal?: AbortSignal }} [options]
   * @param {SocketHandle} [accepted] a connection that a server has taken
   */
  constructor(options, accepted) {
    super();
    this._native = accepted ?? tcp.createSocket();
    this.allowHalfOpen = Boolean(options?.allowHalfOpen);
    if (options?.signal) this._destroyOnAbort(options.signal);
    if (accepted) this.#open();
  }

  get pending() {
    return this.connecting || !tcp.hasStream(this._native);
  }

  get readyState() {
    if (this.connecting) return 'opening';
    if (this.readable) return this.writable ? 'open' : 'readOnly';
    return this.writable ? 'writeOnly' : 'closed';
  }

  get bytesRead() {
    return tcp.bytesRead(this._native);
  }

  get bytesWritten() {
    return tcp.bytesSent(this._native) + this.writableLength;
  }

  get remoteAddress() {
    return this.#remote()?.address;
  }

  get remoteFamily() {
    return this.#remote()?.family;
  }

  get remotePort() {
    return this.#remote()?.port;
  }

  get localAddress() {
    return this.address().address;
  }

  get localPort() {
    return this.address().port;
  }

  #remote() {
    return (this.#peer ??= describeAddress(tcp.peerAddress(this._native)));
  }

  /** @returns {{ address?: string, family?: string, port?: number }} */
  address() {
    return describeAddress(tcp.localAddress(this._native)) ?? {};
  }

  /** @param {any[]} args */
  connect(...args) {
    const [options, listener] = endpointArguments(args);
    if (options.port === undefined) {
      throw codedError(TypeError, 'ERR_MISSING_ARGS', 'The "options" or "port" or "path" argument must be specified');
    }
    const port = toPort(options.port, 'Port');
    if (this.destroyed || this.connecting || tcp.hasStream(this._native))
      throw codedError(Error, 'ERR_SOCKET_CLOSED', 'A socket connects only once');
    if (listener) this.once('connect', listener);
    this._configure(options);
    this.connecting = true;
    lookUp(options.host || 'localhost', (error, addresses) => {
      const preferred = addresses.filter((address) => isIP(address) === options.family);
      if (error) this.destroy(error);
      else if (!this.destroyed) this.#tryAddresses(preferred.length > 0 ? preferred : addresses, port, []);
    });
    return this;
  }

  /** @type {(addresses: string[], port: number, failures: (Error & { code: string })[]) => void} */
  #tryAddresses([address, ...others], port, failures) {
    tcp.connect(this._native, address, port, (errno) => {
      if (this.destroyed) return;
      if (errno === undefined) {
        this.connecting = false;
        this.#open();
        this._emit('connect');
        this._emit('ready');
        return;
      }
      const all = [...failures, socketError(errno, 'connect', address, port)];
      if (others.length > 0) tcp.close(this._native, () => this.destroyed || this.#tryAddresses(others, port, all));
      else this.destroy(all.length === 1 ? all[0] : Object.assign(new AggregateError(all), { code: all[0].code }));
    });
  }

  /** @param {Record<string, any>} options */
  _configure({ noDelay, keepAlive, keepAliveInitialDelay, timeout }) {
    if (noDelay) this.setNoDelay();
    if (keepAlive) this.setKeepAlive(true, keepAliveInitialDelay);
    if (timeout) this.setTimeout(timeout);
  }

  #open() {
    tcp.read(this._native, this.#onRead.bind(this));
    if (!this.#isReading) tcp.setReading(this._native, false);
    for (const apply of this.#settings?.values() ?? []) apply();
    this.#idleTimer?.refresh();
    this._sinkReady();
  }

  /** @param {ArrayBuffer | number | undefined} result */
  #onRead(result) {
    if (typeof result === 'number') {
      this.destroy(socketError(result, 'read'));
      return;
    }
    if (this._consumer) this._consumer(result);
    else if (!this._push(result ? new Bytes(result) : null)) this._setReading(false);
    // The end is announced even if nobody reads, so long as nothing is left unread.
    if (result === undefined && this.readableLength === 0) this.read();
  }

  _read() {
    if (!this._consumer) this._setReading(true);
  }

  /** @param {boolean} isReading */
  _setReading(isReading) {
    if (isReading !== this.#isReading) tcp.setReading(this._native, isReading);
    this.#isReading = isReading;
  }

  /** @param {string | Uint8Array} chunk */
  _write(chunk) {
    return tcp.write(this._native, chunk, (errno) => this._written(errno ? socketError(errno, 'write') : null));
  }

  /** @param {Done} done */
  _final(done) {
    tcp.shutdown(this._native, done);
  }

  _sideEnded() {
    if (this.readableEnded && this.writableFinished) this.destroy();
    else if (this.readableEnded && !this.allowHalfOpen) process.nextTick(() => this.end());
  }

  /** @param {unknown} error */
  _destroy(error) {
    this.connecting = false;
    this.#setIdleTimer(0);
    if (error) process.nextTick(() => this._emit('error', error));
    const announce = () => {
      this.closed = true;
      this._emit('close', Boolean(error));
    };
    if (!tcp.close(this._native, announce)) process.nextTick(announce);
    this._onDestroyed?.();
    this._onDestroyed = undefined;
  }

  destroySoon() {
    if (this.writableFinished) this.destroy();
    else this.end().once('finish', () => this.destroy());
  }

  resetAndDestroy() {
    tcp.resetOnClose(this._native);
    return this.destroy();
  }

  /** @type {(ms: number, listener?: () => void) => this} */
  setTimeout(ms, listener) {
    validateNumber(ms, 'msecs', 0);
    if (listener !== undefined) validateFunction(listener, 'callback');
    if (this.destroyed) return this;
    this.timeout = ms;
    this.#setIdleTimer(ms);
    if (listener) this[ms > 0 ? 'once' : 'off']('timeout', listener);
    return this;
  }

  /** @param {number} ms 0 for none */
  #setIdleTimer(ms) {
    clearTimeout(this.#idleTimer);
    const timer = (this.#idleTimer = ms > 0 ? setTimeout(() => this._emit('timeout'), ms).unref() : undefined);
    tcp.onActivity(this._native, timer && (() => timer.refresh()));
  }

  setNoDelay(noDelay = true) {
    return this.#set('noDelay', () => tcp.setNoDelay(this._native, Boolean(noDelay)));
  }

  setKeepAlive(enable = false, delay = 0) {
    return this.#set('keepAlive', () => tcp.setKeepAlive(this._native, enable ? delay : undefined));
  }

  ref() {
    return this.#set('ref', () => tcp.setRef(this._native, true));
  }

  unref() {
    return this.#set('ref', () => tcp.setRef(this._native, false));
  }

  /** @type {(name: string, apply: () => void) => this} */
  #set(name, apply) {
    if (this.pending) (this.#settings ??= new Map()).set(name, apply);
    else apply();
    return this;
  }
}

module.exports = { Socket };
