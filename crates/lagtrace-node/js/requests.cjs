// Reports the start and the end of each request that a server of `http`, `https` or `http2` gets.
// It listens and reads, and wraps nothing that the program's handlers are called through.
'use strict';

const channels = require('diagnostics_channel');
const context = require('./context.cjs');
const routes = require('./routes.cjs');

const { read } = routes;

/** @typedef {import('./loader.cjs').Native} Native */
/** @typedef {import('./timers.cjs').Internal} Internal */

/**
 * A request that is not over.
 *
 * @typedef {object} Exchange
 * @property {number} id
 * @property {Internal | undefined} request Missing in HTTP/2, until its stream has made one.
 * @property {Internal | undefined} response Missing in HTTP/2, and for an upgrade.
 * @property {Internal | undefined} stream
 * @property {Internal} headers
 * @property {string} method
 * @property {string} url As it came, since routers rewrite it.
 * @property {unknown} clue What a framework has told of its route.
 */

// The library has the same numbers.
const [HTTP1, HTTP1_WITH_BODY, HTTP2, UPGRADE] = [0, 1, 2, 3];
const [ANSWERED, ABORTED, OPENED, READ_WHOLE] = [0, 1, 2, 4];
const MISUNDERSTOOD = 'Some requests were not recorded, because the probe did not understand them.';
/** Of more, a method is `OTHER` and a template gives way to the words of its path. */
const [MAX_METHODS, MAX_TEMPLATES] = [64, 4096];

/** @type {Native} */
let native;
/** @type {NodeJS.Process} The program may have taken the global name. */
let process;
let isWatching = false;
/** @type {(Connection | undefined)[]} By file descriptor. */
const connections = [];
/** The servers and the HTTP/2 sessions that have listeners. */
const watched = new WeakSet();
/** @type {Map<string, number>[]} Passing a text to the library costs more than all else that it does. */
const [methods, templates] = [new Map(), new Map()];
/** @type {Exchange | undefined} The request that began last, while it is not over. */
let newest;

/**
 * What a listener throws would end the program.
 *
 * @template {unknown[]} Arguments
 * @param {(this: Internal, ...values: Arguments) => void} listener
 * @returns {(this: Internal, ...values: Arguments) => void}
 */
function guarded(listener) {
  return function (...values) {
    try {
      listener.apply(this, values);
    } catch {
      native.caveat(MISUNDERSTOOD);
    }
  };
}

/**
 * Listens first, without bringing the emitter nearer to its warning about leaks.
 *
 * @param {Internal} emitter
 * @param {string} event
 * @param {(...values: any[]) => void} listener
 */
function listen(emitter, event, listener) {
  const limit = emitter.getMaxListeners();
  if (limit > 0 && event === 'close') emitter.setMaxListeners(limit + 1);
  emitter.prependListener(event, listener);
}

/**
 * @param {Internal} object
 * @param {string} name
 */
function underSymbol(object, name) {
  const key = Object.getOwnPropertySymbols(object).find((symbol) => symbol.description === name);
  return key && object[key];
}

/**
 * @param {string | undefined} text
 * @param {Map<string, number>} known
 * @param {number} most
 */
function numberOf(text, known, most) {
  if (text === undefined) return 0;
  let number = known.get(text);
  if (number === undefined && known.size < most) known.set(text, (number = native.numberOf(text)));
  return number ?? 0;
}

/** The requests of one socket, or of one HTTP/2 session. */
class Connection {
  /** @type {Exchange[]} Oldest first. */
  exchanges = [];

  /** @param {Internal | undefined} socket */
  constructor(socket) {
    /** @type {number} */
    this.fd = socket?._handle?.fd ?? -1;
    if (this.fd >= 0) connections[this.fd] = this;
  }

  /**
   * @param {number} protocol
   * @param {Internal | undefined} request
   * @param {Internal} headers
   * @param {string} method
   * @param {string} url
   */
  start(protocol, request, headers, method, url) {
    const number = native.requestStarts(this.fd, protocol, numberOf(method, methods, MAX_METHODS), url);
    // `lagtrace attach` may have gone.
    if (number === 0) return void startWatching();
    const id = Math.abs(number);
    context.entered(id, number < 0 || protocol === HTTP2);
    newest = { id, request, response: undefined, stream: undefined, headers, method, url, clue: undefined };
    this.exchanges.push(newest);
    return newest;
  }

  /**
   * @param {Exchange} exchange
   * @param {number} ending
   */
  end(exchange, ending) {
    const { exchanges } = this;
    if (exchanges[exchanges.length - 1] === exchange) exchanges.pop();
    else if (exchanges.includes(exchange)) exchanges.splice(exchanges.indexOf(exchange), 1);
    else return;
    if (newest === exchange) newest = undefined;
    native.requestEnds(exchange.id, templateOf(exchange), statusOf(exchange), ending, exchange.headers.traceparent);
  }

  close() {
    for (const exchange of [...this.exchanges]) {
      this.end(exchange, exchange.response?.writableFinished ? ANSWERED : ABORTED);
    }
    if (connections[this.fd] === this) connections[this.fd] = undefined;
  }
}

class Watched extends context.Existing {
  #connection = new Connection(this);

  /** @param {Internal} socket An HTTP/1 socket. */
  static connectionOf(socket) {
    if (#connection in socket) return socket.#connection;
    listen(socket, 'close', onSocketClose);
    listen(socket, 'removeListener', onListenerRemoved);
    return new Watched(socket).#connection;
  }
}

/**
 * @param {Exchange} exchange
 * @param {Internal} [route] Express's, before the request has it.
 */
function templateOf(exchange, route) {
  const request = exchange.request ?? (exchange.stream && underSymbol(exchange.stream, 'request'));
  return numberOf(routes.templateOf(request, exchange.url, exchange.clue, route), templates, MAX_TEMPLATES);
}

/**
 * @param {Exchange} exchange
 * @returns {number} 0 until the reply has begun.
 */
function statusOf({ response, stream }) {
  if (response) return read._header(response) ? read.statusCode(response) : 0;
  return stream?.headersSent ? Number(stream.sentHeaders?.[':status'] ?? 200) : 0;
}

/** @param {Exchange} exchange */
function staysOpen({ response, stream, method }) {
  if (response) return /^content-type: *text\/event-stream/im.test(response._header);
  if (!stream || method === 'CONNECT') return true;
  const isEventStream = (/** @type {[string, unknown]} */ [name, value]) =>
    name.toLowerCase() === 'content-type' && String(value).startsWith('text/event-stream');
  return Object.entries(stream.sentHeaders ?? {}).some(isEventStream);
}

/**
 * The library calls this between phases, when a reply has begun or a request has run long.
 *
 * @param {number} fd
 * @returns {number} 1 if a request of this socket has yet to begin its reply.
 */
function review(fd) {
  const connection = connections[fd];
  let awaitsHead = 0;
  for (const exchange of [...(connection?.exchanges ?? [])]) {
    const status = statusOf(exchange);
    const isUpgrade = !exchange.response && !exchange.stream;
    const hasHead = isUpgrade ? exchange.request?.socket.bytesWritten > 0 : status > 0;
    if (hasHead && staysOpen(exchange)) {
      connection?.end(exchange, OPENED);
      const { id, stream, request } = exchange;
      listen(stream ?? request?.socket, 'close', () => native.streamEnds(id));
      continue;
    }
    if (!hasHead) awaitsHead = 1;
    const template = templateOf(exchange);
    if (template || !routes.hasRouter()) native.routed(exchange.id, template, status);
  }
  return awaitsHead;
}

const onSocketClose = guarded(function () {
  Watched.connectionOf(this).close();
});

// These three run for every request, and V8 can inline them only if they are not `guarded`.

/**
 * No channel tells of an upgrade. But Node takes its listeners off the socket, just before.
 *
 * @this {Internal}
 * @param {string} event
 */
function onListenerRemoved(event) {
  try {
    const request = event === 'close' && this.parser?.incoming;
    if (!request?.upgrade || !isWatching) return;
    const connection = Watched.connectionOf(this);
    if (connection.exchanges.at(-1)?.request === request) return;
    connection.start(UPGRADE, request, request.headers, request.method, request.url);
  } catch {
    native.caveat(MISUNDERSTOOD);
  }
}

/** @param {any} message */
function onRequest({ request, response, socket }) {
  try {
    if (!isWatching && !startWatching()) return;
    const { method } = request;
    const protocol = method === 'GET' || method === 'HEAD' ? HTTP1 : HTTP1_WITH_BODY;
    const exchange = Watched.connectionOf(socket).start(protocol, request, request.headers, method, request.url);
    if (exchange) exchange.response = response;
  } catch {
    native.caveat(MISUNDERSTOOD);
  }
}

/** @param {any} message */
function onFinish({ request, socket }) {
  try {
    const connection = Watched.connectionOf(socket);
    const exchange = connection.exchanges[0];
    // TLS has records of its own between two requests.
    const ending = read.complete(request) && !socket.encrypted ? ANSWERED + READ_WHOLE : ANSWERED;
    if (exchange?.request === request) connection.end(exchange, ending);
  } catch {
    native.caveat(MISUNDERSTOOD);
  }
}

const onSession = guarded((/** @type {Internal} */ session) => {
  if (watched.has(session)) return;
  watched.add(session);
  const connection = new Connection(session.socket);
  listen(session, 'close', guarded(() => connection.close()));
  const onStream = guarded((/** @type {Internal} */ stream, /** @type {Internal} */ headers) => {
    const exchange = isWatching && connection.start(HTTP2, undefined, headers, headers[':method'], headers[':path'] ?? '');
    if (!exchange) return;
    exchange.stream = stream;
    listen(stream, 'close', guarded(() => connection.end(exchange, stream.aborted || stream.rstCode ? ABORTED : ANSWERED)));
  });
  listen(session, 'stream', onStream);
});

const onSecureSocket = guarded((/** @type {Internal} */ socket) => {
  if (socket.alpnProtocol !== 'h2') Watched.connectionOf(socket);
});

/**
 * @param {Internal} server
 * @returns {boolean} Whether it speaks HTTP.
 */
function watchServer(server) {
  const isHttp2 = 'updateSettings' in server;
  if (!isHttp2 && !('httpAllowHalfOpen' in server)) return false;
  if (!isWatching && !startWatching()) return false;
  if (watched.has(server)) return true;
  watched.add(server);
  routes.findFrameworks(native, { tell, dispatch });
  if (isHttp2) listen(server, 'session', onSession);
  if ('setSecureContext' in server) listen(server, 'secureConnection', onSecureSocket);
  return true;
}

const onListen = guarded((/** @type {any} */ { server }) => void watchServer(server));

const onAccept = guarded((/** @type {any} */ { socket }) => {
  if (!watchServer(socket.server)) return;
  native.accepted(socket._handle?.fd ?? -1);
  watchSocket(socket);
});

/** @param {Internal} socket It may have got its session before its server was watched. */
function watchSocket(socket) {
  if (socket.parser) return void Watched.connectionOf(socket);
  const session = underSymbol(socket, 'boundSession') ?? underSymbol(socket, 'kBoundSession');
  if (session) onSession.call(socket, session);
}

/**
 * Keeps what a framework says of a request's route.
 *
 * @param {unknown} clue
 * @param {Internal} [request] By default, the one whose code is running.
 */
function tell(clue, request) {
  if (newest && (request ? newest.request === request : newest.id === context.current())) {
    newest.clue = clue;
  } else if (request) {
    const isMeant = (/** @type {Exchange} */ other) => (other.stream ? other.stream === request.stream : other.request === request);
    const exchange = connections[request.socket?._handle?.fd]?.exchanges.find(isMeant);
    if (exchange) exchange.clue = clue;
  }
}

/** Names the route before its handler runs, since that may never return. */
const dispatch = guarded((/** @type {Internal | undefined} */ route) => {
  if (!newest || newest.id !== context.current()) return;
  const template = templateOf(newest, route);
  if (template) native.routed(newest.id, template, 0);
}).bind({});

const onFastifyHandler = guarded((/** @type {any} */ { request, route }) => {
  tell(route.url, request.raw);
  dispatch(undefined);
});

const onName = guarded((/** @type {any} */ message) => {
  const name = typeof message === 'string' ? message : message?.name;
  if (typeof name !== 'string' || name === '' || (!isWatching && !startWatching())) return;
  const job = native.nameWork(name);
  if (job) context.entered(job, true);
});

/** @type {[string, (message: unknown) => void][]} */
const SUBSCRIPTIONS = [
  ['tracing:net.server.listen:asyncStart', onListen],
  ['net.server.socket', onAccept],
  ['http.server.request.start', onRequest],
  ['http.server.response.finish', onFinish],
  ['tracing:fastify.request.handler:start', onFastifyHandler],
  ['lagtrace.route', onName],
];
let isSubscribed = false;

function startWatching() {
  isWatching = context.start(native, process, review);
  // Each recording numbers its own texts. The usual methods come before any that a client makes up.
  for (const known of [methods, templates]) known.clear();
  for (const method of ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS']) numberOf(method, methods, MAX_METHODS);
  if (!isWatching) unsubscribe();
  return isWatching;
}

function unsubscribe() {
  context.stop();
  for (const [name, listener] of SUBSCRIPTIONS) channels.unsubscribe(name, listener);
  isSubscribed = false;
}

/** @param {boolean} isAttaching */
function subscribe(isAttaching) {
  if (!isSubscribed) for (const [name, listener] of SUBSCRIPTIONS) channels.subscribe(name, listener);
  [isSubscribed, isWatching] = [true, false];
  if (!isAttaching) return;
  for (const handle of Reflect.get(process, '_getActiveHandles')()) {
    const server = handle.server ?? handle;
    if (watchServer(server) && server !== handle) watchSocket(handle);
  }
}

/**
 * Reports every request to `library` from now on.
 *
 * @param {Native} library
 * @param {NodeJS.Process} own
 * @param {boolean} isAttaching Whether the program has been running, and may have servers.
 */
function observe(library, own, isAttaching) {
  // The timers' accessors stay those of the first recording, and so must the script that they call.
  const attached = channels.channel('lagtrace.attached');
  if (attached.hasSubscribers) return attached.publish({});
  [native, process] = [library, own];
  if (process.versions.v8.startsWith('11.')) context.carryAcrossMicrotasks();
  channels.subscribe('lagtrace.attached', guarded(() => subscribe(true)));
  guarded(subscribe).call({}, isAttaching);
}

module.exports = { observe };
