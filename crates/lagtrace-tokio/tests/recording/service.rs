//! Stalls planted in a real axum service under load, with only its `main` attribute changed.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use axum::Router;
use axum::routing::get;
use serde_json::Value;
use tokio::task::JoinSet;

use crate::harness::{Line, Report, STALL, compute, ms, number, record};

const LOAD_CONNECTIONS: usize = 4;
const MAX_REQUESTS_EACH: usize = 50_000;

static PRICES: Mutex<u32> = Mutex::new(0);

async fn sleeps() {
    thread::sleep(STALL); // [sleep]
}

async fn computes() {
    compute(STALL); // [compute]
}

async fn reads_pipe() {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    thread::spawn(move || {
        thread::sleep(STALL);
        writer.write_all(b"!").unwrap();
    });
    reader.read_exact(&mut [0]).unwrap(); // [pipe]
}

async fn locks() {
    let (locked, is_locked) = tokio::sync::oneshot::channel();
    thread::spawn(move || {
        let _prices = PRICES.lock().unwrap();
        locked.send(()).unwrap();
        thread::sleep(STALL);
    });
    is_locked.await.unwrap();
    *PRICES.lock().unwrap() += 1; // [mutex]
}

struct Journal;

impl Drop for Journal {
    fn drop(&mut self) {
        thread::sleep(STALL); // [drop]
    }
}

async fn drops() {
    let _journal = Journal;
    tokio::task::yield_now().await;
}

async fn fans_out() {
    let mut tasks = JoinSet::new();
    tasks.spawn(async {
        thread::sleep(STALL); // [join set]
    });
    tasks.join_all().await;
}

async fn serve_under_load() {
    let faults = [
        ("/sleep", get(sleeps)),
        ("/compute", get(computes)),
        ("/pipe", get(reads_pipe)),
        ("/mutex", get(locks)),
        ("/drop", get(drops)),
        ("/join-set", get(fans_out)),
    ];
    let paths = faults.each_ref().map(|(path, _)| *path);
    let healthy = Router::new().route("/", get(|| async {}));
    let app = faults.into_iter().fold(healthy, |app, (path, handler)| app.route(path, handler));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, app).into_future());
    tokio::task::spawn_blocking(move || visit_under_load(address, &paths)).await.unwrap();
}

fn visit_under_load(address: SocketAddr, paths: &[&str]) {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..LOAD_CONNECTIONS {
            scope.spawn(|| {
                let mut connection = TcpStream::connect(address).unwrap();
                for _ in (0..MAX_REQUESTS_EACH).take_while(|_| !done.load(Ordering::Relaxed)) {
                    request(&mut connection, "/");
                    // Clients that never pause would take the CPU from the workers.
                    thread::sleep(ms(1));
                }
            });
        }
        let mut connection = TcpStream::connect(address).unwrap();
        for path in paths {
            thread::sleep(ms(50));
            request(&mut connection, path);
        }
        done.store(true, Ordering::Relaxed);
    });
}

/// Each reply has an empty body.
fn request(connection: &mut TcpStream, path: &str) {
    connection.write_all(format!("GET {path} HTTP/1.1\r\nhost: test\r\n\r\n").as_bytes()).unwrap();
    let (mut reply, mut buffer) = (Vec::new(), [0; 512]);
    while !reply.ends_with(b"\r\n\r\n") {
        let count = connection.read(&mut buffer).unwrap();
        assert!(count > 0, "the connection was closed");
        reply.extend(&buffer[..count]);
    }
    assert!(reply.starts_with(b"HTTP/1.1 200"));
}

fn assert_each_fault_is_found(report: &Report) {
    for mark in ["sleep", "pipe", "mutex", "drop", "join set"] {
        let stall = report.stall_at(mark);
        assert!(number(stall, "off_cpu_ms") > 3.0 * number(stall, "cpu_ms"), "{stall:#}");
    }
    // If the loop got under a fifth of a core, the report rightly blames the machine.
    let was_starved =
        |stall: &Value| stall["cause"] == "descheduled" && number(stall, "duration_ms") > 200.0;
    if !report.list("stalls").iter().any(was_starved) {
        assert!(number(report.stall_at("compute"), "cpu_ms") > 25.0);
    }
    // axum spawned this task, so the place where it was spawned would not help the user.
    let stall = report.stall_at("sleep");
    assert_eq!(stall["culprit"]["function"], "recording::service::sleeps");
    assert!(Line::marked("sleep").is(&stall["place"]), "{stall:#}");
    assert_eq!(report.0["complete"], true);
}

#[test]
fn each_fault_is_found_on_many_threads() {
    #[lagtrace_tokio::main(worker_threads = 2)]
    async fn main() {
        serve_under_load().await;
    }
    assert_each_fault_is_found(&record(main));
}

#[test]
fn each_fault_is_found_on_one_thread() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        serve_under_load().await;
    }
    assert_each_fault_is_found(&record(main));
}
