'use strict';

const native = binding('http');
const { refuseOptions, validateInteger, validateObject } = require('./internal/validators');
const { Connection } = require('./internal/http/connection');
const defaults = require('./internal/http/defaults');
const { IncomingMessage } = require('./internal/http/incoming');
const { METHODS, STATUS_CODES } = require('./internal/http/names');
const { OutgoingMessage } = require('./internal/http/outgoing');
const { ServerResponse } = require('./internal/http/response');
const { defineLazily } = require('./internal/lazy');
const net = require('./net');

const { maxHeaderSize } = defaults;

class Server extends net.Server {
  timeout = 0;
  maxRequestsPerSocket = 0;
  /** @type {Set<InstanceType<typeof Connection>>} */
  #connections = new Set();

  /**
   * @param {any} [options]
   * @param {(request: any, response: any) => void} [listener]
   */
  constructor(options, listener) {
    if (typeof options === 'function') [options, listener] = [undefined, options];
    validateObject((options ??= {}), 'options');
    refuseOptions(options, ['IncomingMessage', 'ServerResponse', 'insecureHTTPParser']);
    super({ noDelay: true, ...options, allowHalfOpen: true });
    /** @type {(name: string, fallback: number) => number} */
    const limit = (name, fallback) => {
      validateInteger(options[name] ?? fallback, name, 0);
      return options[name] ?? fallback;
    };
    this.requestTimeout = limit('requestTimeout', 300_000);
    this.headersTimeout = limit('headersTimeout', Math.min(60_000, this.requestTimeout));
    this.keepAliveTimeout = limit('keepAliveTimeout', 5000);
    this.maxHeaderSize = limit('maxHeaderSize', maxHeaderSize);
    this.requireHostHeader = options.requireHostHeader ?? true;
    native.watchRequests();
    if (listener) this.on('request', listener);
    this.on('connection', (/** @type {unknown} */ socket) => new Connection(this, socket, this.#connections));
  }

  /** @type {(ms: number, listener?: () => void) => this} */
  setTimeout(ms, listener) {
    this.timeout = ms;
    if (listener) this.on('timeout', listener);
    return this;
  }

  /** @param {(error?: Error) => void} [callback] */
  close(callback) {
    this.closeIdleConnections();
    return super.close(callback);
  }

  closeIdleConnections() {
    for (const connection of this.#connections) if (connection.isIdle) connection.socket.destroy();
  }

  closeAllConnections() {
    for (const connection of this.#connections) connection.socket.destroy();
  }
}

const client = () => require('./internal/http/client');

const http = {
  IncomingMessage,
  METHODS,
  OutgoingMessage,
  STATUS_CODES,
  Server,
  ServerResponse,
  maxHeaderSize,
  get globalAgent() {
    return defaults.globalAgent;
  },
  set globalAgent(agent) {
    defaults.globalAgent = agent;
  },
  /** @param {unknown} name */
  validateHeaderName: (name, role = 'Header name') => native.checkName(name, role),
  /** @type {(name: string, value: unknown) => void} */
  validateHeaderValue: (name, value) => native.checkValue(name, value),
  /** @param {ConstructorParameters<typeof Server>} args */
  createServer: (...args) => new Server(...args),
  /** @type {(...args: any[]) => any} */
  request: (...args) => new (client().ClientRequest)(...args),
  /** @type {(...args: any[]) => any} */
  get: (...args) => http.request(...args).end(),
};

module.exports = defineLazily(http, {
  Agent: () => require('./internal/http/agent').Agent,
  ClientRequest: () => client().ClientRequest,
});
