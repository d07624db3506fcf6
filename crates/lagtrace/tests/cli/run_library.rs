//! Files and servers under `lagtrace run`: how they show in the report, and what bad clients cost.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Scratch, repository, wait_for};

/// A script whose first line of output has its URL.
struct Server {
    child: Child,
    port: u16,
    output: Lines<BufReader<ChildStdout>>,
}

impl Server {
    fn start(scratch: &Scratch, script: &str) -> Self {
        let mut command = scratch.command(&["run", "-q", script]);
        let mut child = command.env("PORT", "0").stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        let line = output.next().unwrap().unwrap();
        let port = line.rsplit(':').next().unwrap().split('/').next().unwrap().parse().unwrap();
        Self { child, port, output }
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    }

    fn get(&self, path: &str) -> String {
        let (mut stream, mut reply) = (self.connect(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.1 200 OK\r\n"), "{reply}");
        reply
    }

    fn heap_mb(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
    }

    fn sockets(&self) -> usize {
        let descriptors = std::fs::read_dir(format!("/proc/{}/fd", self.child.id())).unwrap();
        let targets = descriptors.filter_map(|entry| std::fs::read_link(entry.ok()?.path()).ok());
        targets.filter(|target| target.to_string_lossy().starts_with("socket:")).count()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        Command::new("kill").arg(self.child.id().to_string()).status().unwrap();
        self.child.wait().unwrap();
    }
}

/// The function, line, phase and count of each of the program's callbacks of one kind.
fn callbacks(report: &Value, kind: &str) -> Value {
    let all = report["loops"][0]["callbacks"].as_array().unwrap().iter();
    let mut rows: Vec<_> = (all
        .filter(|row| row["kind"] == kind && !row["file"].to_string().contains("node:")))
    .map(|row| json!([row["function"], row["line"], row["phase"], row["duration"]["count"]]))
    .collect();
    rows.sort_by_key(|row| row[1].as_u64());
    rows.into()
}

#[test]
fn read_file_is_four_jobs_and_the_last_is_the_programs() {
    let scratch = Scratch::new();
    scratch.write(
        "app.js",
        "const fs = require('fs');
         fs.readFile(__filename, function onRead() {});
         fs.stat(__filename, function onStat() {});
         (async function main() {
           await fs.promises.access(__filename);
         })();",
    );
    scratch.lagtrace(&["run", "-q", "app.js"]).ok();
    let report = scratch.report(&[]);
    assert_eq!(callbacks(&report, "fs.readFile:step"), json!([["onRead", 2, "poll", 3]]));
    assert_eq!(callbacks(&report, "fs.readFile"), json!([["onRead", 2, "poll", 1]]));
    assert_eq!(callbacks(&report, "fs.stat"), json!([["onStat", 3, "poll", 1]]));
    assert_eq!(callbacks(&report, "fs.access"), json!([["main", 5, "poll", 1]]));
}

#[test]
fn each_listener_has_its_own_line() {
    let scratch = Scratch::new();
    scratch.write(
        "app.js",
        "const http = require('http');
         const server = http.createServer(function first() {});
         server.on('request', function second(request, response) {
           request.resume().once('end', function onEnd() { response.end(); });
         });
         server.listen(0, '127.0.0.1', () => {
           const options = { host: '127.0.0.1', port: server.address().port, method: 'POST' };
           http.request(options, function onResponse(response) { response.resume(); server.close(); }).end('x');
         });",
    );
    scratch.lagtrace(&["run", "-q", "app.js"]).ok();
    let report = scratch.report(&[]);
    let handlers = json!([["first", 2, "poll", 1], ["second", 3, "poll", 1]]);
    assert_eq!(callbacks(&report, "http.request"), handlers);
    assert_eq!(callbacks(&report, "http.end"), json!([["onEnd", 4, "poll", 1]]));
    assert_eq!(callbacks(&report, "http.response"), json!([["onResponse", 8, "poll", 1]]));
}

#[test]
fn the_example_server_outlives_its_timer_and_its_slow_route_is_blamed() {
    let (scratch, script) = (Scratch::new(), repository().join("examples/server.js"));
    let mut server = Server::start(&scratch, script.to_str().unwrap());
    assert!(server.output.next().unwrap().unwrap().starts_with("The timer has fired"));
    assert!(server.get("/slow").ends_with(" rows\n"));
    assert!(server.get("/").ends_with(" heartbeats\n"));
    drop(server);

    let source = std::fs::read_to_string(script).unwrap();
    let line = source.lines().position(|line| line.contains("function handle")).unwrap() + 1;
    let report = scratch.report(&[]);
    let row_of_a_route = json!(["handle", line, "poll", 1]);
    assert_eq!(callbacks(&report, "http.request"), json!([row_of_a_route, row_of_a_route]));
    // On a busy machine, time off the CPU can come first in the blame.
    let delays = report["delays"].as_array().unwrap().iter();
    let heartbeats = delays.filter(|delay| delay["victim"]["function"] == "heartbeat");
    let mut blame = heartbeats.flat_map(|delay| delay["blame"].as_array().unwrap());
    assert!(blame.any(|part| part["function"] == "handle" && part["ms"].as_f64().unwrap() > 5.0));
}

#[test]
fn the_servers_own_timers_are_not_victims() {
    let scratch = Scratch::new();
    scratch.write(
        "app.js",
        "const server = require('http').createServer({ headersTimeout: 300 }, (request, response) => {
           setTimeout(function own() { response.end(); server.close(); }, 100);
           for (const end = Date.now() + 350; Date.now() < end; );
         });
         server.listen(0, '127.0.0.1', () => {
           const socket = require('net').connect(server.address().port, '127.0.0.1').resume();
           socket.write('GET / HTTP/1.1\\r\\nHost: h\\r\\nConnection: close\\r\\n\\r\\n');
         });",
    );
    scratch.lagtrace(&["run", "-q", "app.js"]).ok();
    let report = scratch.report(&[]);
    let victims = report["delays"].as_array().unwrap().iter().map(|delay| &delay["victim"]);
    let timers: Vec<_> = victims.filter(|victim| victim["kind"] == "timeout").collect();
    assert_eq!(timers.iter().map(|timer| &timer["function"]).collect::<Vec<_>>(), ["own"]);
}

#[test]
fn logging_to_a_closed_pipe_does_not_end_the_program() {
    let scratch = Scratch::new();
    scratch.write("app.js", "for (let i = 0; i < 30_000; i++) console.log(i);");
    let mut child =
        scratch.command(&["run", "-q", "app.js"]).stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

const PATIENT_SERVER: &str = "
    const page = 'x'.repeat(10_000);
    const server = require('http').createServer((request, response) => {
      if (request.url === '/never') return;
      request.resume().on('end', () => response.end(page));
    });
    server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}/`));";

#[test]
fn a_client_that_only_sends_is_slowed_down() {
    let scratch = Scratch::new();
    scratch.write("app.js", PATIENT_SERVER);
    let server = Server::start(&scratch, "app.js");
    server.get("/");
    let before = server.heap_mb();

    let pipelined = "GET / HTTP/1.1\r\nHost: h\r\n\r\n".repeat(40_000);
    let upload = "POST /never HTTP/1.1\r\nHost: h\r\nContent-Length: 999999999999\r\n\r\n";
    let _still_open = ["", "GET /never HTTP/1.1\r\nHost: h\r\n\r\n", upload].map(|opening| {
        let mut stream = server.connect();
        stream.set_write_timeout(Some(Duration::from_millis(200))).unwrap();
        stream.write_all(opening.as_bytes()).unwrap();
        let megabytes =
            (0..200).take_while(|_| stream.write_all(pipelined.as_bytes()).is_ok()).count();
        assert!(megabytes < 100, "the server took {megabytes} MB after {opening:?}");
        stream
    });
    server.get("/");
    assert!(server.heap_mb() <= before + 4, "{before} MB became {}", server.heap_mb());
}

#[test]
fn damaged_and_dropped_requests_leave_nothing_behind() {
    let scratch = Scratch::new();
    scratch.write("app.js", PATIENT_SERVER);
    let server = Server::start(&scratch, "app.js");
    server.get("/");
    let (heap, sockets) = (server.heap_mb(), server.sockets());

    let good = b"POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nA: b\r\n\r\n\
                 PUT /never HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nhi";
    for at in 0..good.len() {
        server.connect().write_all(&good[..at]).unwrap();
        for byte in *b"\0\n\r :9\xff" {
            let (mut damaged, mut stream) = (good.to_vec(), server.connect());
            damaged[at] = byte;
            stream.write_all(&damaged).unwrap();
            // The server may have reset the connection by now; it must only not leave it open.
            let ending =
                stream.shutdown(Shutdown::Write).and_then(|()| stream.read_to_end(&mut damaged));
            assert!(!ending.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock));
        }
    }
    server.get("/");
    wait_for("the sockets to be closed", || (server.sockets() <= sockets).then_some(()));
    // Any cycles wait for a collection, which comes every few megabytes.
    assert!(server.heap_mb() <= heap + 8, "{heap} MB became {}", server.heap_mb());
}
