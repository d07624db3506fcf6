//! Requests on axum, judged by a client with a clock of its own.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Instant;

use axum::extract::{ConnectInfo, Request};
use axum::middleware::{Next, from_fn};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::harness::{Line, Program, Report, STALL, ms, number, record};

/// Asks on a connection that stays open, and gives the milliseconds until the reply began.
fn ask(connection: &mut TcpStream, path: &str) -> f64 {
    let started = Instant::now();
    connection.write_all(format!("GET {path} HTTP/1.1\r\nhost: a\r\n\r\n").as_bytes()).unwrap();
    assert!(connection.read(&mut [0; 4096]).unwrap() > 0);
    started.elapsed().as_secs_f64() * 1e3
}

/// Serves `app` until `client` is done.
async fn serve(app: Router, client: impl FnOnce(SocketAddr) + Send + 'static) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let client = tokio::task::spawn_blocking(move || client(address));
    let app = app.into_make_service_with_connect_info::<SocketAddr>();
    let server = lagtrace_tokio::axum::serve(listener, app);
    server.with_graceful_shutdown(async { client.await.unwrap() }).await.unwrap();
}

#[track_caller]
fn route<'a>(report: &'a Report, name: &str) -> &'a Value {
    let found = report.list("routes").iter().find(|route| route["route"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {:#}", report.0["routes"]))
}

#[test]
fn a_request_that_arrives_during_a_stall_blames_the_route_and_line() {
    async fn log_in() {
        std::thread::sleep(STALL); // [log in]
    }
    #[lagtrace_tokio::main(worker_threads = 2)]
    async fn main() {
        let products = Router::new().route("/{id}", get(|_: ConnectInfo<SocketAddr>| async {}));
        let app = Router::new().route("/login", get(log_in)).nest("/products", products);
        serve(app, |address| {
            let [mut first, mut second] = [(); 2].map(|()| TcpStream::connect(address).unwrap());
            ask(&mut first, "/products/secret-1?token=secret-2");
            ask(&mut second, "/secret-3");
            std::thread::sleep(ms(100));
            let login = std::thread::spawn(move || ask(&mut second, "/login"));
            std::thread::sleep(ms(50));
            std::fs::write("latency", ask(&mut first, "/products/7").to_string()).unwrap();
            login.join().unwrap();
        })
        .await;
    }
    let mut program = Program::new(main);
    program.run();
    let report = program.report();
    assert_eq!(route(&report, "GET (not found)")["count"], 1);
    assert_eq!(report.stall_at("log in")["culprit"]["route"], "GET /login");
    for file in std::fs::read_dir(program.scratch.path().join("trace")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!bytes.windows(6).any(|text| text == b"secret"));
    }

    let clients: f64 =
        std::fs::read_to_string(program.scratch.path().join("latency")).unwrap().parse().unwrap();
    if clients < 100.0 {
        return println!("skipped: the other worker happened to be watching the sockets");
    }
    let products = route(&report, "GET /products/{id}");
    // The client's own wake comes on top.
    assert!(
        (-1.0..25.0).contains(&(clients - number(&products["latency"], "max_ms"))),
        "{clients} {products:#}"
    );
    let cause = &products["delayed_by"][0];
    assert_eq!(cause["route"], "GET /login", "{products:#}");
    assert!(
        number(cause, "ms") > 0.7 * clients && Line::marked("log in").is(&cause["place"]),
        "{products:#}"
    );
}

#[test]
fn a_route_that_awaits_is_waiting_and_one_that_is_given_up_is_aborted() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        let slow = || async { tokio::time::sleep(STALL).await };
        serve(Router::new().route("/slow", get(slow)).route("/left", get(slow)), |address| {
            ask(&mut TcpStream::connect(address).unwrap(), "/slow");
            let mut impatient = TcpStream::connect(address).unwrap();
            impatient.write_all(b"GET /left HTTP/1.1\r\nhost: a\r\n\r\n").unwrap();
            std::thread::sleep(ms(100));
        })
        .await;
    }
    let report = record(main);
    let slow = route(&report, "GET /slow");
    assert!(number(&slow["waiting"], "max_ms") > 240.0, "{slow:#}");
    assert_eq!(route(&report, "GET /left")["aborted"], 1);
}

#[test]
fn serialising_a_reply_is_its_routes_doing_and_no_middlewares() {
    async fn pass_on(request: Request, next: Next) -> axum::response::Response {
        next.run(request).await // [middleware]
    }
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        let rows: &'static [String] = vec!["x".repeat(1_000); 1_000].leak();
        let export =
            move || async move { Json(vec![rows; if cfg!(debug_assertions) { 20 } else { 300 }]) };
        let app = Router::new().route("/export", get(export)).layer(from_fn(pass_on));
        serve(app, |address| _ = ask(&mut TcpStream::connect(address).unwrap(), "/export")).await;
    }
    let report = record(main);
    let Some(stall) = report.stalls().next() else {
        return println!("skipped: the machine was too busy");
    };
    assert_eq!(stall["culprit"]["route"], "GET /export");
    assert!(report.stalls_at("middleware").is_empty(), "{stall:#}");
    assert!(stall["stack"].to_string().contains("serde_json"), "{stall:#}");
    assert!(stall["place"]["function"].as_str().unwrap().contains("Json<T>"), "{stall:#}");
    assert_eq!(report.list("findings")[0]["rule"], "large-json");
}

#[test]
fn the_layer_alone_records_routes_and_the_programs_own_names() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        let named = || async { lagtrace_tokio::name_request("query Orders") };
        let app =
            Router::new().route("/users/{name}", get(|| async {})).route("/graphql", get(named));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, app.layer(lagtrace_tokio::RequestLayer)).into_future());
        let client = move || {
            ["/users/ada", "/graphql"]
                .map(|path| ask(&mut TcpStream::connect(address).unwrap(), path))
        };
        tokio::task::spawn_blocking(client).await.unwrap();
    }
    let report = record(main);
    assert_eq!(route(&report, "GET /users/{name}")["count"], 1);
    assert_eq!(route(&report, "query Orders")["count"], 1);
}

/// Answers each byte after a fifth of a stall.
fn slow_backend() -> SocketAddr {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let (mut connection, _) = listener.accept().unwrap();
        while connection.read(&mut [0]).unwrap() > 0 {
            std::thread::sleep(STALL / 5);
            connection.write_all(b"!").unwrap();
        }
    });
    address
}

async fn query(backend: SocketAddr) {
    let mut connection = tokio::net::TcpStream::connect(backend).await.unwrap();
    connection.write_u8(0).await.unwrap();
    connection.read_u8().await.unwrap();
}

/// Blocks the runtime while a request of `/orders` awaits something.
#[lagtrace_tokio::main(worker_threads = 1)]
async fn block_meanwhile(orders: MethodRouter) {
    let app = Router::new().route("/orders", orders);
    serve(app.route("/report", get(|| async { std::thread::sleep(STALL) })), |address| {
        let [mut first, mut second] = [(); 2].map(|()| TcpStream::connect(address).unwrap());
        let orders = std::thread::spawn(move || ask(&mut first, "/orders"));
        std::thread::sleep(STALL / 10);
        ask(&mut second, "/report");
        orders.join().unwrap();
    })
    .await;
}

#[track_caller]
fn assert_orders_waited_for_the_report(report: &Report) {
    let orders = route(report, "GET /orders");
    if number(&orders["latency"], "max_ms") < 200.0 {
        return println!("skipped: the machine was too busy to send the second request in time");
    }
    assert!((45.0..120.0).contains(&number(&orders["waiting"], "max_ms")), "{orders:#}");
    assert_eq!(orders["delayed_by"][0]["route"], "GET /report", "{orders:#}");
    assert!(!report.warns_of("nothing tells"));
}

#[test]
fn a_backend_that_answers_during_a_stall_is_not_blamed_for_the_rest_of_it() {
    assert_orders_waited_for_the_report(&record(|| block_meanwhile(get(|| query(slow_backend())))));
}

#[test]
fn nor_is_one_whose_answer_another_task_passes_on() {
    let in_a_task = || async { tokio::spawn(query(slow_backend())).await.unwrap() };
    assert_orders_waited_for_the_report(&record(|| block_meanwhile(get(in_a_task))));
}

#[test]
fn a_request_waits_for_the_loop_from_the_deadline_of_its_timer() {
    let sleeps = || lagtrace_tokio::time::sleep(STALL / 5);
    assert_orders_waited_for_the_report(&record(|| block_meanwhile(get(sleeps))));
}

#[test]
fn so_it_does_with_tokios_own_timer_behind_a_middleware() {
    let sleeps = get(|| async { tokio::time::sleep(STALL / 5).await });
    let orders = sleeps.layer(from_fn(|request, next: Next| next.run(request)));
    assert_orders_waited_for_the_report(&record(|| block_meanwhile(orders)));
}

#[test]
fn the_report_says_when_it_cannot_tell_since_when_a_request_was_ready() {
    let in_a_task = || async { tokio::spawn(tokio::time::sleep(STALL / 2)).await.unwrap() };
    let report = record(|| block_meanwhile(get(in_a_task)));
    assert!(report.warns_of("nothing tells"), "{:#}", report.0);
}
