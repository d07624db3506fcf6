//! Requests as victims and culprits, with a real server and a real client.

mod frameworks;
mod kinds;
mod owners;

use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;

use crate::node::{on_each_node, write_app};
use crate::support::{Ran, Running, Scratch, items, repository, send};

/// Stands for the built-in runtime where a Node is expected.
const BUILT_IN: &str = "lagtrace";
/// How far a latency may be outside the bounds that its client has measured.
const TOLERANCE_MS: f64 = 2.0;
const PRELUDE: &str =
    "const http = require('http'), { now, sleep, serve, connect, stamp } = require('./kit.js');";

fn on_each_runtime(test: impl Fn(&str, &Scratch)) {
    on_each_node(&test);
    println!("on the built-in runtime");
    test(BUILT_IN, &Scratch::new());
}

/// What a client got from a recorded server.
struct Served {
    report: Value,
    /// What the client's code returned.
    client: Value,
}

/// Line 1 of `server` is line 1 of `app.js`. `client` is the body of an async function of `port`.
fn serve(node: &str, scratch: &Scratch, server: &str, client: &str) -> Served {
    write_server(scratch, server);
    let command =
        if node == BUILT_IN { ["run", "--"].to_vec() } else { ["record", "--", node].to_vec() };
    let arguments = [&command[..1], &["-q", "-o", "trace"], &command[1..], &["app.js"]].concat();
    let mut server = Running::start(&mut scratch.command(&arguments));
    let client = run_client(scratch, &server.line(), client);
    send(Signal::TERM, server.child.id());
    assert_eq!(server.status(), Some(0));
    Served { report: scratch.report(&["trace"]), client }
}

fn write_server(scratch: &Scratch, server: &str) {
    scratch.write("kit.js", include_str!("kit.js"));
    write_app(scratch, &format!("{PRELUDE}{}", server.strip_prefix('\n').unwrap_or(server)));
    if !scratch.path("node_modules").exists() {
        std::os::unix::fs::symlink(repository().join("node_modules"), scratch.path("node_modules"))
            .unwrap();
    }
}

fn run_client(scratch: &Scratch, port: &str, client: &str) -> Value {
    let run = format!(
        "{PRELUDE}\nconst port = {port}, get = (path, options) => fetch(`http://127.0.0.1:${{port}}${{path}}`, options).then(reply => reply.text());
        setTimeout(() => process.exit(9), 120e3);
        (async () => {{ {client} }})().then(result => {{ console.log(JSON.stringify(result ?? null)); process.exit(); }});"
    );
    let ran =
        Command::new("node").args(["-e", &run]).current_dir(scratch.path("")).output().unwrap();
    serde_json::from_str(&Ran::from(ran).ok()).unwrap()
}

impl Served {
    #[track_caller]
    fn route(&self, name: &str) -> &Value {
        let found = items(&self.report["routes"]).find(|route| route["route"] == name);
        found.unwrap_or_else(|| panic!("no {name} among {:?}", self.counts()))
    }

    /// The slowest of a route's requests.
    #[track_caller]
    fn request(&self, route: &str) -> &Value {
        let found = items(&self.report["requests"]).find(|request| request["route"] == route);
        found.unwrap_or_else(|| panic!("no {route} among {:?}", self.counts()))
    }

    /// Each route with its number of requests, sorted.
    fn counts(&self) -> Vec<(&str, u64)> {
        let routes = items(&self.report["routes"]);
        let mut counts: Vec<_> = routes
            .map(|row| (row["route"].as_str().unwrap(), row["count"].as_u64().unwrap()))
            .collect();
        counts.sort_unstable();
        counts
    }

    /// The route and the place of each stall that its own code caused.
    fn stalls(&self) -> Vec<(Option<&str>, u64)> {
        let own = items(&self.report["stalls"]).filter(|stall| {
            stall["phase"] != "main"
                && stall["place"]["file"].as_str().is_some_and(|file| file.ends_with("app.js"))
                && stall["cpu_ms"].as_f64() > Some(55.0)
        });
        let mut stalls: Vec<_> = own.collect();
        stalls.sort_by(|a, b| ms(a, "start_ms").total_cmp(&ms(b, "start_ms")));
        stalls
            .into_iter()
            .map(|stall| {
                (stall["culprit"]["route"].as_str(), stall["place"]["line"].as_u64().unwrap())
            })
            .collect()
    }

    /// `bounds` are the least and the most that the client can vouch for.
    #[track_caller]
    fn assert_latency(&self, route: &str, bounds: &Value) {
        let (request, [least, most]) =
            (self.request(route), [0, 1].map(|end| bounds[end].as_f64().unwrap()));
        let latency = ms(request, "latency_ms");
        assert!(
            (least - TOLERANCE_MS..=most + TOLERANCE_MS).contains(&latency),
            "{bounds}: {request:#}"
        );
        let parts = ["running_ms", "loop_wait_ms", "waiting_ms"].map(|part| ms(request, part));
        assert!((parts.iter().sum::<f64>() - latency).abs() < 0.001, "{request:#}");
    }

    /// The time that a route's slowest request waited behind the work of another.
    fn wait_behind(&self, victim: &str, culprit: Option<&str>) -> f64 {
        let parts = items(&self.request(victim)["blame"])
            .filter(|part| part["route"].as_str() == culprit && part["line"].is_u64());
        parts.map(|part| ms(part, "ms")).sum()
    }
}

#[track_caller]
fn ms(value: &Value, field: &str) -> f64 {
    value[field].as_f64().unwrap_or_else(|| panic!("no {field} in {value:#}"))
}

/// Whether any file of the trace holds this text.
fn trace_holds(scratch: &Scratch, text: &str) -> bool {
    let search =
        Command::new("grep").args(["-rqiF", text, "trace"]).current_dir(scratch.path("")).status();
    search.unwrap().success()
}

/// `/block` says that it has begun, holds the loop for 300 ms, and goes on until the file `sent` exists.
const BLOCKER: &str = "
    function handle(request, response) {
      if (request.url !== '/block') return response.end(stamp());
      require('fs').writeFileSync('blocking', '');
      while (!require('fs').existsSync('sent'));
      const ms = 300; SPIN
      response.end(stamp());
    }
    ['/new', '/kept', '/secure', '/warm'];";
const IN_THE_STALL: &str = "
    const fs = require('fs');
    const inTheStall = async (block, ask) => {
      const blocked = block();
      while (!fs.existsSync('blocking')) await sleep(1);
      const asked = await ask();
      fs.writeFileSync('sent', '');
      return (await Promise.all([...asked, blocked]));
    };";

#[test]
fn a_request_that_arrives_in_a_stall_is_timed_from_the_kernel_and_blamed_on_its_route() {
    on_each_runtime(|node, scratch| {
        let server = format!("{BLOCKER} serve(http.createServer(handle));");
        let client = "
            const [blocker, kept] = [await connect(port), await connect(port)];
            await kept.time('/warm');
            return inTheStall(() => blocker.time('/block'), async () =>
              [kept.time('/kept', `traceparent: 00-${'c0ffee00'.repeat(4)}-00f067aa0ba902b7-01\\r\\n`), (await connect(port)).time('/new')]);";
        let served = serve(node, scratch, &server, &format!("{IN_THE_STALL}{client}"));
        for (index, route) in ["GET /kept", "GET /new", "GET /block"].into_iter().enumerate() {
            served.assert_latency(route, &served.client[index]);
        }
        for victim in ["GET /kept", "GET /new"] {
            assert!(
                served.wait_behind(victim, Some("GET /block")) > 250.0,
                "{:#}",
                served.request(victim)
            );
        }
        assert_eq!(served.request("GET /kept")["trace_id"], "c0ffee00".repeat(4));
        assert!(ms(served.request("GET /block"), "running_ms") > 290.0);
        assert!(ms(served.route("GET /block"), "caused_ms") > 500.0);
        assert_eq!(served.report["stalls"][0]["culprit"]["route"], "GET /block");
    });
}

#[test]
fn https_counts_from_the_handshake_and_http2_tells_streams_apart() {
    on_each_node(|node, scratch| {
        let make_key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -keyout key.pem -out cert.pem";
        Ran::from(
            Command::new("openssl")
                .args(make_key.split(' '))
                .current_dir(scratch.path(""))
                .output()
                .unwrap(),
        )
        .ok();
        let server = format!(
            "{BLOCKER} const [key, cert] = ['key.pem', 'cert.pem'].map(file => require('fs').readFileSync(file));
            serve(require('http2').createSecureServer({{ key, cert, allowHTTP1: true }}, handle));"
        );
        let client = "
            const options = { port, host: '127.0.0.1', rejectUnauthorized: false };
            const secure = () => connect(port, () => require('tls').connect(options), 'secureConnect');
            const [kept, session] = [await secure(), require('http2').connect(`https://127.0.0.1:${port}`, options)];
            const stream = (path) => new Promise(done => {
              const before = now();
              session.request({ ':path': path }).resume().on('end', () => done([0, now() - before]));
            });
            await Promise.all([kept.time('/warm'), stream('/warm')]);
            return inTheStall(() => stream('/block'), async () => {
              const before = now();
              const asked = [kept.time('/kept'), stream('/secure'), secure().then(fresh => fresh.time('/new')).then(() => [0, now() - before])];
              await sleep(50);
              return asked;
            });";
        let served = serve(node, scratch, &server, &format!("{IN_THE_STALL}{client}"));
        for (index, route) in
            ["GET /kept", "GET /secure", "GET /new", "GET /block"].into_iter().enumerate()
        {
            served.assert_latency(route, &served.client[index]);
        }
        // A client that pauses after its handshake has an idle connection, and a busy machine makes it pause.
        let has_paused = served.client[2][1].as_f64()
            > Some(ms(served.request("GET /secure"), "latency_ms") + 25.0);
        for victim in &["GET /kept", "GET /secure", "GET /new"][..if has_paused { 2 } else { 3 }] {
            assert!(
                served.wait_behind(victim, Some("GET /block")) > 250.0,
                "{:#}",
                served.request(victim)
            );
        }
        assert_eq!(served.route("GET /warm")["count"], 2);
    });
}

#[test]
fn the_workers_of_a_cluster_share_their_routes() {
    on_each_node(|node, scratch| {
        let server = "
            const cluster = require('cluster');
            if (cluster.isWorker) http.createServer((request, response) => response.end('/users')).listen(0, '127.0.0.1');
            else {
              let listening = 0, left = 2;
              [1, 2].forEach(() => cluster.fork());
              cluster.on('listening', (_, { port }) => ++listening === 2 && console.log(port)).on('exit', () => --left || process.exit());
              process.on('SIGTERM', () => cluster.disconnect());
            }";
        let client = "for (let i = 0; i < 20; i++) await get(`/users/${i}`, { headers: { connection: 'close' } });";
        assert_eq!(serve(node, scratch, server, client).counts(), [("GET /users/*", 20)]);
    });
}

#[test]
fn attach_records_the_requests_of_connections_that_were_open_before() {
    on_each_node(|node, scratch| {
        write_server(scratch, &format!("{BLOCKER} serve(http.createServer(handle));"));
        let mut server =
            Running::start(Command::new(node).arg("app.js").current_dir(scratch.path("")));
        let port = server.line();
        for round in 0..2 {
            let attach = format!(
                "const [blocker, kept] = [await connect(port), await connect(port)];
                ['blocking', 'sent'].forEach(file => fs.rmSync(file, {{ force: true }}));
                const attach = require('child_process').spawn({:?}, ['attach', '-q', '-o', 'trace{round}', '{}']);
                const isRecording = () => fs.existsSync('trace{round}') && fs.readdirSync('trace{round}').some(file => file.endsWith('.requests'));
                while (!isRecording()) await Promise.all([blocker.time('/warm'), kept.time('/warm'), sleep(20)]);
                const times = await inTheStall(() => blocker.time('/block'), () => [kept.time('/kept')]);
                await kept.time('/warm');
                await new Promise(done => attach.on('exit', done).kill('SIGINT'));
                await kept.time('/new');
                return times;",
                env!("CARGO_BIN_EXE_lagtrace"),
                server.child.id(),
            );
            let client = run_client(scratch, &port, &format!("{IN_THE_STALL}{attach}"));
            let served = Served { report: scratch.report(&[&format!("trace{round}")]), client };
            served.assert_latency("GET /kept", &served.client[0]);
            assert!(
                served.wait_behind("GET /kept", Some("GET /block")) > 250.0,
                "{:#}",
                served.report["requests"]
            );
        }
    });
}

#[test]
fn nothing_that_a_client_sent_reaches_the_trace_and_a_scanner_makes_few_routes() {
    on_each_runtime(|node, scratch| {
        let server = "
            serve(http.createServer((request, response) => {
              response.statusCode = /^\\/(reset|users)\\//.test(request.url) ? 200 : 404;
              response.end(['/reset', '/users', '/orders'].length + stamp());
            }));";
        let client = "
            await get('/reset/hushpath?key=hushquery', { method: 'POST', body: 'hushbody', headers: { cookie: 'hushheader', traceparent: 'hushtrace' } });
            const scanner = await connect(port), words = ['reset', 'users', 'orders', 'hush'];
            for (let i = 0; i < 4096; i++) await scanner.time([0, 2, 4, 6, 8, 10].map(bit => '/' + words[i >> bit & 3]).join(''));";
        let served = serve(node, scratch, server, client);
        assert!(trace_holds(scratch, "POST /reset/*") && !trace_holds(scratch, "hush"));
        assert!(served.counts().len() <= 201, "{}", served.counts().len());
        assert_eq!(served.counts().iter().map(|(_, count)| count).sum::<u64>(), 4097);
    });
}
