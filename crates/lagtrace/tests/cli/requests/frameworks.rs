//! Each framework's own templates, from the real package.

use super::*;

/// Asks for each path, and expects each route once.
fn assert_routes(server: &str, paths_and_routes: &[(&str, &str)]) {
    on_each_node(|node, scratch| {
        let paths: Vec<_> = paths_and_routes.iter().map(|(path, _)| path).collect();
        let served = serve(
            node,
            scratch,
            server,
            &format!("for (const path of {paths:?}) await get(path);"),
        );
        let mut expected = std::collections::BTreeMap::new();
        paths_and_routes.iter().for_each(|&(_, route)| *expected.entry(route).or_insert(0) += 1);
        assert_eq!(served.counts(), Vec::from_iter(expected));
        assert!(!trace_holds(scratch, "hush"));
    });
}

#[test]
fn express_4_and_5_with_nested_routers() {
    let server = "
        const app = express(), [users, posts, shared] = [1, 2, 3].map(() => express.Router()), admin = express();
        const reply = (request, response) => response.end();
        posts.get('/:postId', reply).get('/', reply).get('/:postId/fail', () => { throw new Error(); });
        users.use('/:userId/posts', posts);
        shared.get('/items/:id', reply);
        admin.get('/audit/:day', reply);
        app.use(express.json()).use('/api/users', users).use('/v1', shared).use('/v2', shared).use('/admin', admin);
        app.get('/products/:id', reply).use((error, request, response, next) => response.status(500).end());
        serve(http.createServer(app));";
    for package in ["express", "express4"] {
        assert_routes(
            &format!("const express = require('{package}'); {server}"),
            &[
                ("/api/users/users/posts/hush", "GET /api/users/:userId/posts/:postId"),
                ("/API/users/hush/posts/7?hush", "GET /api/users/:userId/posts/:postId"),
                ("/api/users/hush/posts", "GET /api/users/:userId/posts"),
                ("/api/users/hush/posts/hush/fail", "GET /api/users/:userId/posts/:postId/fail"),
                ("/v1/items/hush", "GET /v1/items/:id"),
                ("/v2/items/hush", "GET /v2/items/:id"),
                ("/admin/audit/hush", "GET /admin/audit/:day"),
                ("/products/hush", "GET /products/:id"),
                ("/hush/hush", "GET *"),
            ],
        );
    }
}

const SHOP: [(&str, &str); 4] = [
    ("/api/products/hush", "GET /api/products/:id"),
    ("/api/products/7?hush", "GET /api/products/:id"),
    ("/health", "GET /health"),
    ("/hush", "GET *"),
];

#[test]
fn fastify() {
    let server = "
        const app = require('fastify')().get('/health', async () => 'ok');
        app.addHook('onRequest', () => sleep(1));
        app.register(async (api) => api.get('/products/:id', async () => 'ok'), { prefix: '/api' });
        app.ready(() => serve(app.server));";
    assert_routes(server, &SHOP);
}

#[test]
fn koa() {
    let server = "
        const Koa = require('koa'), { Router } = require('@koa/router'), reply = (context) => context.body = 'ok';
        const router = new Router().get('/health', reply).use('/api', new Router().get('/products/:id', reply).routes());
        serve(http.createServer(new Koa().use((_, next) => sleep(1).then(next)).use(router.routes()).callback()));";
    assert_routes(server, &SHOP);
}

#[test]
fn hono_as_either_kind_of_module() {
    for load in ["async name => require(name)", "name => import(name)"] {
        let server = "
            Promise.all(['hono', '@hono/node-server'].map(load)).then(([{ Hono }, { createAdaptorServer }]) => {
              const reply = (context) => context.text('ok');
              const app = new Hono().use((_, next) => next()).get('/health', reply).route('/api', new Hono().get('/products/:id', reply));
              serve(createAdaptorServer(app));
            });";
        assert_routes(&format!("const load = {load}; {server}"), &SHOP);
    }
}

#[test]
fn nest() {
    let server = "
        Promise.all([import('@nestjs/common'), import('@nestjs/core')]).then(async ([{ Controller, Get, Module }, { NestFactory }]) => {
          class Shop { product() { return 'ok'; } health() { return 'ok'; } }
          class App {}
          for (const [name, path] of [['product', 'products/:id'], ['health', 'health']]) {
            Get(path)(Shop.prototype, name, Object.getOwnPropertyDescriptor(Shop.prototype, name));
          }
          Controller()(Shop);
          Module({ controllers: [Shop] })(App);
          const app = (await NestFactory.create(App, { logger: false })).setGlobalPrefix('api', { exclude: ['health'] });
          serve((await app.init()).getHttpServer());
        });";
    assert_routes(server, &SHOP);
}

#[test]
fn a_handler_that_never_returns_has_its_route() {
    let express = "const app = express().use('/api', express.Router().get('/report/:id', hang)); serve(http.createServer(app));";
    let (by_router, by_path) = ("GET /api/report/:id", "GET /api/report/*");
    let servers = [
        (by_router, format!("const express = require('express'); {express}")),
        (by_router, format!("const express = require('express4'); {express}")),
        (by_router, "const app = require('fastify')().get('/api/report/:id', hang); app.ready(() => serve(app.server));".into()),
        (by_router, "serve(require('@hono/node-server').createAdaptorServer(new (require('hono').Hono)().get('/api/report/:id', hang)));".into()),
        (by_path, "const router = new (require('@koa/router').Router)().get('/api/report/:id', hang); serve(http.createServer(new (require('koa'))().use(router.routes()).callback()));".into()),
        (by_path, "serve(http.createServer((request) => request.url.startsWith('/api/report/') && sleep(1).then(hang)));".into()),
    ];
    let hang = "function hang() { const ms = 600; SPIN; process.kill(process.pid, 'SIGKILL'); }";
    for (expected, server) in servers {
        on_each_node(|node, scratch| {
            write_server(scratch, &format!("{hang} {server}"));
            let record = ["record", "-q", "-o", "trace", "--", node, "app.js"];
            let mut running = Running::start(&mut scratch.command(&record));
            run_client(scratch, &running.line(), "await get('/api/report/hush').catch(() => {});");
            running.status();
            let report = scratch.report(&["trace"]);
            let mut routes = items(&report["stalls"]).map(|stall| &stall["culprit"]["route"]);
            assert!(routes.any(|route| route == expected), "{:#}", report["stalls"]);
            assert!(!trace_holds(scratch, "hush"));
        });
    }
}

#[test]
fn a_long_handler_that_does_return_has_only_its_routers_name() {
    let server = "
        const slow = async (context) => { const ms = 400; SPIN; await sleep(5); context.body = 'ok'; };
        const router = new (require('@koa/router').Router)().get('/report/:id', slow);
        serve(http.createServer(new (require('koa'))().use(router.routes()).callback()));";
    on_each_node(|node, scratch| {
        let report = serve(node, scratch, server, "await get('/report/7');").report.to_string();
        assert!(report.contains("GET /report/:id") && !report.contains("/report/*"), "{report}");
    });
}
