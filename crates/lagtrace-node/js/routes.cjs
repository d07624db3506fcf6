// Finds out what a request's framework calls its route. A template is always text of the program's.
'use strict';

/** @typedef {import('./loader.cjs').Native} Native */
/** @typedef {import('./timers.cjs').Internal} Internal */
/**
 * @typedef {object} Listener
 * @property {(clue: unknown, request?: Internal) => void} tell Keeps what a framework says of a request's route.
 * @property {(route: Internal | undefined) => void} dispatch The running request is about to reach a handler. Express gives its route.
 */

const NEXT = Symbol.for('NextInternalRequestMeta');
/** Routers are not nested deeper, unless one is mounted in itself. */
const MAX_DEPTH = 8;
/** No path of a real request has this segment, and most parameters take it. */
const MARKER = '90210509';

/** @type {Record<'route' | 'complete' | '_header' | 'statusCode', (object: Internal) => any>} */
const read = {
  route: (request) => request.route,
  complete: (request) => request.complete,
  _header: (response) => response._header,
  statusCode: (response) => response.statusCode,
};

/**
 * Express gives each request and response a shape of its own. A plain read of one then misses V8's
 * inline cache, which costs far more than a look-up does.
 */
function readByLookUp() {
  const { get } = Reflect;
  for (const name of Object.keys(read)) Reflect.set(read, name, (/** @type {Internal} */ object) => get(object, name));
}

/** @type {Native} */
let native;
let hasNamedOne = false;
/** The prototypes that tell of their routes already. */
const hooked = new WeakSet();

/**
 * @param {Internal | undefined} request
 * @param {string} url The path that it came with.
 * @param {unknown} clue
 * @param {Internal} [route] Express's.
 * @returns {string | undefined}
 */
function templateOf(request, url, clue, route = request && read.route(request)) {
  let template;
  if (clue !== undefined) template = typeof clue === 'function' ? clue() : clue;
  else if (request && route?.path) template = expressTemplate(route, request, url);
  else template = request?.[NEXT]?.match?.definition?.pathname;
  if (!template) return undefined;
  hasNamedOne = true;
  return String(template);
}

/** Whether a request without a template may yet get one. */
const hasRouter = () => hasNamedOne;

/**
 * The ways from an application to one route.
 *
 * @typedef {object} Mounting
 * @property {{ prefix: string, layers: Internal[] }[]} ways
 * @property {string} [template] Set if it is the same for every request.
 */

/** @type {WeakMap<object, Mounting>} */
const mountings = new WeakMap();

/**
 * Express keeps only the last part of the template, and `req.baseUrl` is the client's own text. So
 * this follows the routers from the application down to the route.
 *
 * @param {Internal} route
 * @param {Internal} request
 * @param {string} url
 */
function expressTemplate(route, request, url) {
  let mounting = mountings.get(route);
  if (mounting?.template) return mounting.template;
  if (!hasNamedOne) readByLookUp();
  if (!mounting?.ways.length) mountings.set(route, (mounting = { ways: waysTo(route, request.app) }));

  const path = url.split('?', 1)[0];
  const own = [route.path].flat().join('|');
  for (const { prefix, layers } of mounting.ways) {
    const mounted = followMounts(layers, withoutSegments(path, prefix));
    if (mounted === undefined) continue;
    const template = joinPaths(prefix + mounted, own);
    if (mounting.ways.length === 1 && !layers.slice(0, -1).some(hasSeveralPaths)) mounting.template = template;
    return template;
  }
  // The program has rewritten the path, or calls the router itself.
  const segments = path.split('/').filter(Boolean);
  const mounts = segments.slice(0, Math.max(0, segments.length - own.split('/').filter(Boolean).length));
  return joinPaths(request.baseUrl === '' && mounting.ways.length ? '' : mounts.slice(0, MAX_DEPTH).map((segment) => `/${safe(segment)}`).join(''), own);
}

/** @type {(prefix: string, path: string) => string} */
const joinPaths = (prefix, path) => (prefix && path === '/' ? prefix : prefix + path);
/** @type {(path: string, prefix: string) => string} */
const withoutSegments = (path, prefix) => `/${path.split('/').slice(prefix.split('/').length).join('/')}`;
/** @param {Internal} layer */
const hasSeveralPaths = (layer) => layer.matchers?.length > 1 || layer.regexp?.source.includes('|^');
/** @param {string} segment */
const safe = (segment) => [segment, segment.toLowerCase()].find(native.isPathWord) ?? '*';

/**
 * @param {Internal} route
 * @param {Internal | undefined} app
 */
function waysTo(route, app) {
  /** @type {Mounting['ways']} */
  const ways = [];
  for (; app; app = app.parent) {
    const prefix = String(app.path?.() ?? '').replace(/\/+/g, '/').replace(/\/$/, '');
    /** @type {(router: Internal | undefined, layers: Internal[]) => void} */
    const search = (router, layers) => {
      for (const layer of layers.length < MAX_DEPTH && Array.isArray(router?.stack) ? router.stack : []) {
        if (layer.route === route) ways.push({ prefix, layers: [...layers, layer] });
        else if (!layer.route) search(routerOf(layer.handle), [...layers, layer]);
      }
    };
    search(routerOf(app), []);
  }
  return ways;
}

/**
 * In Express 4, reading an application's `router` throws.
 *
 * @param {Internal | undefined} handler
 */
const routerOf = (handler) => (handler?.stack ? handler : handler?.lazyrouter ? handler._router : handler?.router);

/**
 * Most versions of Express store a match in the layer, so an heir takes it instead.
 *
 * @param {Internal} layer
 * @param {string} path
 * @returns {Internal | undefined} Its `path` and `params`.
 */
function match(layer, path) {
  const heir = Object.create(layer);
  try {
    const found = heir.match(path);
    return found === true ? heir : found || undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {Internal[]} layers The mounts, and then the route's own.
 * @param {string} path
 * @returns {string | undefined} The template of the mounts, if the path leads through them all.
 */
function followMounts(layers, path) {
  let template = '';
  for (const layer of layers) {
    const found = match(layer, path);
    if (!found) return undefined;
    if (layer.route) break;
    const matched = found.path.replace(/\/$/, '');
    template += typeof found.pattern === 'string' ? found.pattern.replace(/\/$/, '') : templateOfMount(layer, matched, found.params);
    path = path.slice(matched.length) || '/';
  }
  return template;
}

/**
 * Most versions keep no mount's text. A segment is a parameter if the mount takes another in its place.
 *
 * @param {Internal} layer
 * @param {string} matched
 * @param {Internal} params
 */
function templateOfMount(layer, matched, params) {
  const segments = matched.split('/');
  /** @type {(values: Internal | undefined, text: string) => string | undefined} */
  const nameOf = (values = {}, text) => Object.keys(values).find((name) => String(values[name]) === text);
  const templates = segments.map((segment, index) => {
    if (index === 0) return '';
    const changed = match(layer, segments.map((other, at) => (at === index ? MARKER : other)).join('/'));
    if (changed) return `:${nameOf(changed.params, MARKER) ?? '*'}`.replace(/^:[*\d].*/, '*');
    const name = nameOf(params, segment);
    const isLiteral = Object.keys(params).length === 0 && layer.regexp?.source.includes(`\\/${segment}\\/`);
    return isLiteral ? segment : name && !native.isPathWord(segment) ? `:${name}` : safe(segment);
  });
  return templates.join('/');
}

/**
 * Has `after` see each result of a method. It returns before the program's handlers are called.
 *
 * @param {Internal | undefined} prototype
 * @param {string} name
 * @param {(this: Internal, result: any) => void} after
 */
function watchMethod(prototype, name, after) {
  const original = prototype?.[name];
  if (!prototype || typeof original !== 'function' || hooked.has(original)) return;
  /** @type {Record<string, (this: Internal, ...values: unknown[]) => unknown>} */
  const { [name]: watching } = {
    [name](...values) {
      const result = original.apply(this, values);
      after.call(this, result);
      return result;
    },
  };
  hooked.add(watching);
  Reflect.set(prototype, name, watching);
}

/**
 * Express asks a route whether it takes the method just before it calls the handlers.
 *
 * @param {Internal} exported
 * @param {Listener} listener
 */
function watchExpressRoute(exported, { dispatch }) {
  for (const name of ['_handles_method', '_handlesMethod']) {
    watchMethod(exported.prototype, name, function (isTaken) {
      if (isTaken) dispatch(this);
    });
  }
}

/**
 * Nothing leads from a request to its Koa context, so the probe takes that as it is made.
 *
 * @param {Internal} exported
 * @param {Listener} listener
 */
function watchKoa(exported, { tell }) {
  watchMethod(exported.prototype, 'createContext', (koa) => tell(() => koa._matchedRoute, koa.req));
}

/**
 * Hono's routers give all that matches, middleware first. Its usual one replaces `match` at the
 * first request.
 *
 * @param {Internal} exported
 * @param {Listener} listener
 */
function watchHonoRouter(exported, { tell, dispatch }) {
  /** @this {Internal} @param {[[[unknown, Internal]][]]} found */
  function after(found) {
    tell(() => {
      const matches = found?.[0]?.map((entry) => entry[0]?.[1]) ?? [];
      return matches.find((route) => route?.method !== 'ALL' && route.handler.length < 2)?.path ?? matches.findLast((route) => route && !route.path.endsWith('*'))?.path;
    });
    dispatch(undefined);
    if (Object.hasOwn(this, 'match')) watchMethod(this, 'match', after);
  }
  for (const router of Object.values(exported)) watchMethod(router?.prototype, 'match', after);
}

/** @type {[string, (exported: Internal, listener: Listener) => void][]} */
const FRAMEWORKS = [
  ['/lib/router/route.js', watchExpressRoute],
  ['/router/lib/route.js', watchExpressRoute],
  ['/koa/lib/application.js', watchKoa],
  ['/router/smart-router/router.js', watchHonoRouter],
  ['/router/pattern-router/router.js', watchHonoRouter],
];

/**
 * Hooks the frameworks that the program has loaded.
 *
 * @param {Native} library
 * @param {Listener} listener
 */
function findFrameworks(library, listener) {
  native = library;
  for (const [ending, watch] of FRAMEWORKS) {
    for (const file of native.filesEndingIn(ending).split('\0').filter((file) => /\/(express[^/]*|node_modules\/router|koa|hono)\//.test(file))) {
      const loaded = require.cache[file];
      if (loaded) watch(loaded.exports, listener);
      else import(require('url').pathToFileURL(file).href).then((exported) => watch(exported, listener), () => {});
    }
  }
}

module.exports = { read, templateOf, hasRouter, findFrameworks };
