//! Whose work is whose, across `await`, timers, pool jobs and backends.

use super::*;

#[test]
fn work_belongs_to_its_route_wherever_it_goes_on() {
    on_each_runtime(|node, scratch| {
        let server = "
            const fs = require('fs'), ms = 80;
            const later = { '/await': go => sleep(5).then(() => null).then(go), '/timer': go => setTimeout(go, 5),
              '/immediate': go => setImmediate(go), '/pool': go => fs.readFile(__filename, go), '/job': go => sleep(5).then(() => queueMicrotask(() => sleep(1).then(go))),
              '/tick': go => sleep(5).then(() => process.nextTick(() => sleep(1).then(go))),
              '/body': (go, request) => request.resume().on('end', go), '/after': (go, _, response) => { response.end(); setTimeout(go, 5); } };
            let wake; (async () => { for (;;) { await new Promise(done => wake = done);
              SPIN } })();
            serve(http.createServer((request, response) => {
              if (request.url === '/queue') { wake(); return sleep(1).then(() => response.end()); }
              later[request.url](() => { SPIN; setImmediate(() => response.end()); }, request, response);
            }));";
        let client = "
            for (const path of ['/await', '/timer', '/immediate', '/pool', '/tick', '/job', '/queue']) await get(path);
            const { socket, until } = await connect(port);
            socket.write('POST /body HTTP/1.1\\r\\nHost: test\\r\\nContent-Length: 1\\r\\n\\r\\n');
            await sleep(100);
            socket.write('x');
            await until(/200 OK/);
            await get('/after');
            await sleep(20);
            await get('/timer');";
        let served = serve(node, scratch, server, client);
        let own = |route| (Some(route), 10);
        let expected = [
            own("GET /await"),
            own("GET /timer"),
            own("GET /immediate"),
            own("GET /pool"),
            own("GET /tick"),
            own("GET /job"),
            (None, 7),
            own("POST /body"),
            own("GET /after"),
            own("GET /timer"),
        ];
        assert_eq!(served.stalls(), expected);
        assert!(
            ms(served.request("POST /body"), "running_ms") > 75.0,
            "{:#}",
            served.request("POST /body")
        );
        assert!(ms(served.request("GET /after"), "running_ms") < 75.0);
    });
}

#[test]
fn two_routes_that_go_on_in_one_drain_through_one_helper_are_told_apart() {
    on_each_runtime(|node, scratch| {
        let server = "
            let open, waiting = 0; const gate = new Promise(done => open = done);
            async function helper(ms) { await gate; SPIN }
            serve(http.createServer(async (request, response) => {
              if (++waiting === 2) setTimeout(open, 5);
              await helper(request.url === '/long' ? 200 : request.url === '/short' ? 60 : 0);
              response.end(stamp());
            }));";
        let client = "
            const [first, second] = [await connect(port), await connect(port)];
            const long = first.time('/long');
            await sleep(200);
            return Promise.all([long, second.time('/short')]);";
        let served = serve(node, scratch, server, client);
        served.assert_latency("GET /long", &served.client[0]);
        served.assert_latency("GET /short", &served.client[1]);
        let [long, short] =
            ["GET /long", "GET /short"].map(|route| ms(served.request(route), "running_ms"));
        assert!(long > 190.0 && short > 50.0, "{:#}", served.report["requests"]);
        assert!(
            served.wait_behind("GET /short", Some("GET /long")) > 180.0,
            "{:#}",
            served.request("GET /short")
        );
    });
}

#[test]
fn an_answer_of_a_backend_that_finds_the_loop_taken_is_a_wait_for_the_loop() {
    on_each_runtime(|node, scratch| {
        let server = format!(
            "{BLOCKER} let backend, answered;
            serve(http.createServer(async (request, response) => {{
              if (request.url.startsWith('/warm')) {{
                backend = require('net').connect(+request.url.slice(6), '127.0.0.1', () => response.end()).on('data', () => answered());
              }} else if (request.url === '/query') {{
                await new Promise(done => {{ answered = done; backend.write('?'); }});
                response.end(stamp());
              }} else handle(request, response);
            }}));"
        );
        let client = "
            let asked; const question = new Promise(done => asked = done);
            const backend = require('net').createServer(socket => socket.on('data', () => asked(socket))).listen(0, '127.0.0.1');
            await new Promise(done => backend.on('listening', done));
            await get(`/warm?${backend.address().port}`);
            const [blocker, user] = [await connect(port), await connect(port)];
            const query = user.time('/query'), socket = await question;
            await sleep(100);
            return inTheStall(() => blocker.time('/block'), async () => { await sleep(100); socket.write('!'); return [query]; });";
        let served = serve(node, scratch, &server, &format!("{IN_THE_STALL}{client}"));
        served.assert_latency("GET /query", &served.client[0]);
        let request = served.request("GET /query");
        assert!(ms(request, "waiting_ms") > 190.0, "{request:#}");
        assert!(served.wait_behind("GET /query", Some("GET /block")) > 250.0, "{request:#}");
    });
}

#[test]
fn a_published_name_is_the_route_of_a_request_or_of_a_job() {
    on_each_runtime(|node, scratch| {
        let server = "
            const name = require('diagnostics_channel').channel('lagtrace.route'), ms = 80;
            async function work() { await sleep(2); SPIN }
            serve(http.createServer(async (request, response) => {
              if (request.url === '/graphql') name.publish({ name: 'query Orders' });
              await work();
              response.end();
              if (request.url === '/enqueue') enqueue();
            }));
            let enqueue; new Promise(done => enqueue = done).then(() => sleep(5)).then(() => { name.publish('job resize'); return work(); });";
        let client = "await get('/graphql'); await get('/enqueue'); await sleep(150); await get('/graphql');";
        let served = serve(node, scratch, server, client);
        let routes = ["query Orders", "GET /enqueue", "job resize", "query Orders"];
        assert_eq!(served.stalls(), routes.map(|route| (Some(route), 2)));
        assert_eq!(served.route("query Orders")["count"], 2);
    });
}

#[test]
fn a_program_names_its_work_and_keeps_its_own_async_context() {
    on_each_node(|node, scratch| {
        let server = "
            const name = require('diagnostics_channel').channel('lagtrace.route'), ms = 80;
            const storage = new (require('async_hooks').AsyncLocalStorage)();
            async function work() { await sleep(2); SPIN; return storage.getStore(); }
            serve(http.createServer((request, response) => storage.run(request.url, async () => {
              if (request.url === '/graphql') name.publish('query Orders');
              response.end(await work());
              if (request.url === '/enqueue') enqueue();
            })));
            let enqueue; new Promise(done => enqueue = done).then(() => { name.publish('job resize'); return work(); });";
        let client = "const stores = [await get('/graphql'), await get('/enqueue')]; await sleep(50); return [...stores, await get('/graphql')];";
        let served = serve(node, scratch, server, client);
        assert_eq!(served.client, serde_json::json!(["/graphql", "/enqueue", "/graphql"]));
        let routes = ["query Orders", "GET /enqueue", "job resize", "query Orders"];
        assert_eq!(served.stalls(), routes.map(|route| (Some(route), 3)));
    });
}

#[test]
fn a_servers_handlers_see_the_stacks_and_the_order_that_they_see_bare() {
    on_each_node(|node, scratch| {
        write_server(
            scratch,
            "const seen = [], note = what => seen.push(what + new Error().stack.split('\\n').length);
            Error.stackTraceLimit = 99;
            const server = http.createServer(async (request, response) => {
              note('handler'); process.nextTick(note, 'tick'); Promise.resolve().then(() => note('job')); setImmediate(note, 'immediate');
              await null; process.nextTick(note, 'late tick'); Promise.resolve().then(() => note('late job'));
              seen.push(Reflect.ownKeys(request).length, Reflect.ownKeys(response).length, response.eventNames(), process.nextTick.name, process.nextTick.length);
              seen.push(require('child_process').spawnSync('no such command').error.code);
              setTimeout(() => response.end(), 20);
            }).listen(0, '127.0.0.1', () => http.get({ port: server.address().port, agent: false }, () => server.close()).on('close', () => console.log(seen)));",
        );
        let bare = Command::new(node).arg("app.js").current_dir(scratch.path("")).output().unwrap();
        assert_eq!(crate::node::record(scratch, &[node, "app.js"]).ok(), Ran::from(bare).ok());
    });
}
