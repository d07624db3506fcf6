'use strict';

const { emitTraced } = binding('emitter');
const tcp = binding('tcp');
const EventEmitter = require('./events');
const { codedError } = require('./internal/errors');
const { validateObject } = require('./internal/validators');
const { describeAddress, endpointArguments, isIP, lookUp, toPort } = require('./internal/net/address');
const { Socket } = require('./internal/net/socket');
const { socketError } = require('./internal/system-error');

class Server extends EventEmitter {
  /** @type {number | undefined} */
  maxConnections;
  /** @type {ListenerHandle | undefined} */
  #handle;
  /** @type {object | undefined} Stands for the latest call of `listen`, until `close`. */
  #attempt;
  #connections = 0;
  #isReferenced = true;
  #isClosing = false;
  #options;

  /**
   * @param {any} [options]
   * @param {(socket: InstanceType<typeof Socket>) => void} [listener]
   */
  constructor(options, listener) {
    super();
    if (typeof options === 'function') [options, listener] = [undefined, options];
    this.#options = options ?? {};
    validateObject(this.#options, 'options');
    if (listener) this.on('connection', listener);
  }

  get listening() {
    return this.#handle !== undefined;
  }

  address() {
    return this.#handle === undefined ? null : describeAddress(tcp.listenerAddress(this.#handle));
  }

  /** @param {any[]} args */
  listen(...args) {
    const [{ port: givenPort, host, signal }, listener] = endpointArguments(args);
    if (this.#attempt) {
      throw codedError(
        Error,
        'ERR_SERVER_ALREADY_LISTEN',
        'Listen method has been called more than once without closing.',
      );
    }
    const port = toPort(givenPort ?? 0, 'options.port');
    const attempt = (this.#attempt = {});
    if (listener) this.once('listening', listener);
    if (signal?.aborted) process.nextTick(() => this.close());
    signal?.addEventListener('abort', () => this.close(), { once: true });
    if (!host) {
      this.#bind(['::', '0.0.0.0'], port);
      return this;
    }
    lookUp(host, (error, addresses) => {
      if (this.#attempt !== attempt) return;
      if (error) this.#fail(error);
      else this.#bind(addresses.slice(0, 1), port);
    });
    return this;
  }

  /** @type {(addresses: string[], port: number) => void} Takes the first address that the system has. */
  #bind([address, ...fallbacks], port) {
    const result = tcp.listen(address, port, (handle) => this.#accept(handle));
    if (typeof result !== 'number') {
      this.#handle = result;
      tcp.setListenerRef(result, this.#isReferenced);
      process.nextTick(() => this.listening && emitTraced(this, 'net', 'listening'));
      return;
    }
    const error = socketError(result, 'listen', address, port);
    if (fallbacks.length > 0 && error.code !== 'EADDRINUSE') this.#bind(fallbacks, port);
    else this.#fail(error);
  }

  /** @param {Error} error */
  #fail(error) {
    this.#attempt = undefined;
    process.nextTick(emitTraced, this, 'net', 'error', error);
  }

  /** @param {SocketHandle} handle */
  #accept(handle) {
    const socket = new Socket({ allowHalfOpen: this.#options.allowHalfOpen }, handle);
    if (this.#connections >= (this.maxConnections ?? Infinity)) {
      const { localAddress, localPort, remoteAddress, remotePort, remoteFamily } = socket;
      socket.destroy();
      emitTraced(this, 'net', 'drop', { localAddress, localPort, remoteAddress, remotePort, remoteFamily });
      return;
    }
    this.#connections++;
    socket._onDestroyed = () => {
      this.#connections--;
      this.#closeIfDrained();
    };
    socket._configure(this.#options);
    if (this.#options.pauseOnConnect) socket.pause();
    emitTraced(this, 'net', 'connection', Object.assign(socket, { server: this }));
  }

  /** @param {(error?: Error) => void} [callback] */
  close(callback) {
    const notRunning = () => callback?.(codedError(Error, 'ERR_SERVER_NOT_RUNNING', 'Server is not running.'));
    if (typeof callback === 'function') this.once('close', this.listening ? callback : notRunning);
    if (this.#handle !== undefined) tcp.closeListener(this.#handle);
    this.#handle = this.#attempt = undefined;
    this.#isClosing = true;
    this.#closeIfDrained();
    return this;
  }

  #closeIfDrained() {
    if (!this.#isClosing || this.listening || this.#connections > 0) return;
    this.#isClosing = false;
    process.nextTick(emitTraced, this, 'net', 'close');
  }

  /** @param {(error: null, count: number) => void} callback */
  getConnections(callback) {
    process.nextTick(callback, null, this.#connections);
    return this;
  }

  ref() {
    return this.#setRef(true);
  }

  unref() {
    return this.#setRef(false);
  }

  /** @param {boolean} isReferenced */
  #setRef(isReferenced) {
    this.#isReferenced = isReferenced;
    if (this.#handle !== undefined) tcp.setListenerRef(this.#handle, isReferenced);
    return this;
  }
}

/** @param {any[]} args */
const connect = (...args) => new Socket(typeof args[0] === 'object' ? args[0] : undefined).connect(...args);

module.exports = {
  Server,
  Socket,
  connect,
  createConnection: connect,
  /** @param {ConstructorParameters<typeof Server>} args */
  createServer: (...args) => new Server(...args),
  isIP,
  /** @param {unknown} text */
  isIPv4: (text) => isIP(text) === 4,
  /** @param {unknown} text */
  isIPv6: (text) => isIP(text) === 6,
};
