'use strict';

const tcp = binding('tcp');
const { clearTimeout, setTimeout } = require('../../timers');
const { Bytes } = require('../bytes');
const { codedError, validateFunction, validateNumber } = require('../errors');
const { Readable } = require('../stream/readable');
const { writable } = require('../stream/writable');
const { socketError } = require('../system-error');
const { describeAddress, endpointArguments, isIP, lookUp, toPort } = require('./address');

/** @typedef {import('../stream/base').Done} Done */

class Socket extends writable(Readable) {
  _kind = 'net';
  connecting = false;
  bytesRead = 0;
  /** @type {number | undefined} */
  #handle;
  #bytesSent = 0;
  #isReading = true;
  /** @type {Map<string, (handle: number) => void> | undefined} Settings that wait for the connection. */
  #settings;
  /** @type {any} */
  #idleTimer;
  /** @type {ReturnType<typeof describeAddress>} */
  #peer;
  /** @type {((bytes: ArrayBuffer | undefined) => void) | undefined} Takes what is read, in place of the `data` events. */
  _consumer;
  /** @type {((chunk: string | Uint8Array) => void) | undefined} Sees what is about to be written. */
  _beforeWrite;
  /** @type {(() => void) | undefined} Tells the server that accepted this socket that it is gone. */
  _onDestroyed;

  /** @param {{ allowHalfOpen?: boolean, signal?: AbortSignal }} [options] */
  constructor(options) {
    super();
    this.allowHalfOpen = Boolean(options?.allowHalfOpen);
    if (options?.signal) this._destroyOnAbort(options.signal);
  }

  get pending() {
    return this.#handle === undefined || this.connecting;
  }

  get readyState() {
    if (this.connecting) return 'opening';
    if (this.readable) return this.writable ? 'open' : 'readOnly';
    return this.writable ? 'writeOnly' : 'closed';
  }

  get bytesWritten() {
    return this.#bytesSent + this.writableLength;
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
    if (this.#handle !== undefined) this.#peer ??= describeAddress(tcp.peerAddress(this.#handle));
    return this.#peer;
  }

  /** @returns {{ address?: string, family?: string, port?: number }} */
  address() {
    return (this.#handle !== undefined && describeAddress(tcp.localAddress(this.#handle))) || {};
  }

  /** @param {any[]} args */
  connect(...args) {
    const [options, listener] = endpointArguments(args);
    if (options.port === undefined) {
      throw codedError(TypeError, 'ERR_MISSING_ARGS', 'The "options" or "port" or "path" argument must be specified');
    }
    const port = toPort(options.port, 'Port');
    if (this.destroyed || this.#handle !== undefined)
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
    const handle = tcp.connect(address, port, (errno) => {
      if (this.destroyed) return;
      if (errno === undefined) {
        this.connecting = false;
        this._open(handle);
        this._emit('connect');
        this._emit('ready');
        return;
      }
      const all = [...failures, socketError(errno, 'connect', address, port)];
      if (others.length > 0) tcp.close(handle, () => this.destroyed || this.#tryAddresses(others, port, all));
      else this.destroy(all.length === 1 ? all[0] : Object.assign(new AggregateError(all), { code: all[0].code }));
      this.#handle = undefined;
    });
    this.#handle = handle;
  }

  /** @param {Record<string, any>} options */
  _configure({ noDelay, keepAlive, keepAliveInitialDelay, timeout }) {
    if (noDelay) this.setNoDelay();
    if (keepAlive) this.setKeepAlive(true, keepAliveInitialDelay);
    if (timeout) this.setTimeout(timeout);
  }

  /** @param {number} handle of a connected stream */
  _open(handle) {
    this.#handle = handle;
    tcp.read(handle, this.#onRead.bind(this));
    if (!this.#isReading) tcp.setReading(handle, false);
    for (const apply of this.#settings?.values() ?? []) apply(handle);
    this.#idleTimer?.refresh();
    this._sinkReady();
  }

  /** @param {ArrayBuffer | number | undefined} result */
  #onRead(result) {
    if (typeof result === 'number') {
      this.destroy(socketError(result, 'read'));
      return;
    }
    this.bytesRead += result?.byteLength ?? 0;
    this.#idleTimer?.refresh();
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
    if (isReading !== this.#isReading && this.#handle !== undefined) tcp.setReading(this.#handle, isReading);
    this.#isReading = isReading;
  }

  /** @param {number} result */
  #onWritten(result) {
    this.#bytesSent += Math.max(result, 0);
    this.#idleTimer?.refresh();
    this._written(result < 0 ? socketError(result, 'write') : null);
  }

  /** @param {string | Uint8Array} chunk */
  _write(chunk) {
    this._beforeWrite?.(chunk);
    this.#idleTimer?.refresh();
    const sent = tcp.write(/** @type {number} */ (this.#handle), chunk, (result) => this.#onWritten(result));
    this.#bytesSent += sent ?? 0;
    return sent !== undefined;
  }

  /** When it was last written to, for the record of a reply. */
  _endReply() {
    return this.#handle === undefined ? undefined : tcp.endReply(this.#handle);
  }

  /** @param {Done} done */
  _final(done) {
    // A failure here means that the other end has gone, which reading reports better.
    tcp.shutdown(Number(this.#handle), done);
  }

  _sideEnded() {
    if (this.readableEnded && this.writableFinished) this.destroy();
    else if (this.readableEnded && !this.allowHalfOpen) process.nextTick(() => this.end());
  }

  /** @param {unknown} error */
  _destroy(error) {
    const handle = this.#handle;
    this.#handle = undefined;
    this.connecting = false;
    clearTimeout(this.#idleTimer);
    this.#idleTimer = undefined;
    if (error) process.nextTick(() => this._emit('error', [error]));
    const announce = () => this._emitClosed(undefined, [Boolean(error)]);
    if (handle === undefined) process.nextTick(announce);
    else tcp.close(handle, announce);
    this._onDestroyed?.();
    this._onDestroyed = undefined;
  }

  destroySoon() {
    if (this.writableFinished) this.destroy();
    else this.end().once('finish', () => this.destroy());
  }

  resetAndDestroy() {
    if (this.#handle !== undefined) tcp.resetOnClose(this.#handle);
    return this.destroy();
  }

  /** @type {(ms: number, listener?: () => void) => this} */
  setTimeout(ms, listener) {
    validateNumber(ms, 'msecs', 0);
    if (listener !== undefined) validateFunction(listener, 'callback');
    if (this.destroyed) return this;
    this.timeout = ms;
    clearTimeout(this.#idleTimer);
    this.#idleTimer = ms > 0 ? setTimeout(() => this._emit('timeout'), ms).unref() : undefined;
    if (listener) this[ms > 0 ? 'once' : 'off']('timeout', listener);
    return this;
  }

  setNoDelay(noDelay = true) {
    return this.#set('noDelay', (handle) => tcp.setNoDelay(handle, Boolean(noDelay)));
  }

  setKeepAlive(enable = false, delay = 0) {
    return this.#set('keepAlive', (handle) => tcp.setKeepAlive(handle, enable ? delay : undefined));
  }

  ref() {
    return this.#set('ref', (handle) => tcp.setRef(handle, true));
  }

  unref() {
    return this.#set('ref', (handle) => tcp.setRef(handle, false));
  }

  /** @type {(name: string, apply: (handle: number) => void) => this} */
  #set(name, apply) {
    if (this.pending) (this.#settings ??= new Map()).set(name, apply);
    else apply(Number(this.#handle));
    return this;
  }
}

module.exports = { Socket };
