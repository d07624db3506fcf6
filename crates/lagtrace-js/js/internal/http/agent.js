'use strict';

const EventEmitter = require('../../events');
const { connect } = require('../../net');

/** @typedef {{ host: string, port: number }} Origin */
/** @typedef {{ destroyed: boolean, _useSocket(socket: any, isReused: boolean): void }} Request */

/** @type {(table: Record<string, any[]>, name: string, item: unknown) => void} */
function remove(table, name, item) {
  const rest = table[name]?.filter((other) => other !== item) ?? [];
  if (rest.length > 0) table[name] = rest;
  else delete table[name];
}

/** Lends sockets to requests, and keeps them for the next request to the same origin. */
class Agent extends EventEmitter {
  /** @type {Record<string, any[]>} */
  sockets = Object.create(null);
  /** @type {Record<string, any[]>} */
  freeSockets = Object.create(null);
  /** @type {Record<string, Request[]>} */
  requests = Object.create(null);

  /** @param {{ keepAlive?: boolean, maxSockets?: number, maxFreeSockets?: number, timeout?: number }} [options] */
  constructor(options = {}) {
    super();
    this.options = options;
    this.keepAlive = options.keepAlive ?? false;
    this.maxSockets = options.maxSockets || Infinity;
    this.maxFreeSockets = options.maxFreeSockets || 256;
  }

  /** @param {Origin} origin */
  getName({ host, port }) {
    return `${host}:${port}:`;
  }

  /** @param {Origin} origin */
  createConnection({ host, port }) {
    return connect({ host, port, noDelay: true });
  }

  /** @type {(request: Request, origin: Origin) => void} */
  addRequest(request, origin) {
    const name = this.getName(origin);
    const free = this.freeSockets[name]?.findLast((socket) => socket.writable);
    if (free) {
      remove(this.freeSockets, name, free);
      this.#lend(name, free.ref(), request, true);
    } else if ((this.sockets[name]?.length ?? 0) < this.maxSockets) {
      this.#lend(name, this.#open(name, origin), request, false);
    } else {
      (this.requests[name] ??= []).push(request);
    }
  }

  /** @type {(name: string, socket: any, request: Request, isReused: boolean) => void} */
  #lend(name, socket, request, isReused) {
    (this.sockets[name] ??= []).push(socket);
    socket.setTimeout(this.options.timeout ?? 0);
    request._useSocket(socket, isReused);
  }

  /** @type {(name: string, origin: Origin) => any} */
  #open(name, origin) {
    const socket = this.createConnection(origin);
    const isFree = () => this.freeSockets[name]?.includes(socket);
    const serveNext = () => {
      const next = this.#takeRequest(name);
      if (next) this.addRequest(next, origin);
    };
    const forget = () => {
      for (const [event, listener] of listeners) socket.off(event, listener);
      remove(this.sockets, name, socket);
      remove(this.freeSockets, name, socket);
      if ((this.sockets[name]?.length ?? 0) < this.maxSockets) serveNext();
    };
    /** @type {[string, () => void][]} */
    const listeners = Object.entries({
      // While the socket is lent, its request handles these two.
      error: () => socket.destroy(),
      timeout: () => isFree() && socket.destroy(),
      free: () => {
        remove(this.sockets, name, socket);
        (this.freeSockets[name] ??= []).push(socket.unref());
        socket._consumer = () => socket.destroy();
        serveNext();
        if (isFree() && (!this.keepAlive || this.freeSockets[name].length > this.maxFreeSockets)) socket.destroy();
      },
      close: forget,
      agentRemove: forget,
    });
    for (const [event, listener] of listeners) socket.on(event, listener);
    return socket;
  }

  /** @param {string} name */
  #takeRequest(name) {
    const queue = this.requests[name] ?? [];
    let request = queue.shift();
    while (request?.destroyed) request = queue.shift();
    if (queue.length === 0) delete this.requests[name];
    return request;
  }

  destroy() {
    for (const socket of [...Object.values(this.sockets), ...Object.values(this.freeSockets)].flat()) socket.destroy();
  }
}

module.exports = { Agent };
