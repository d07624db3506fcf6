//! CPU per request on a small JSON route of axum. All servers stay up, and the load moves between them.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::extract::Path;
use axum::routing::get;
use axum::{Json, Router};
use tower_http::trace::TraceLayer;

use crate::compare::print_row;

/// After lagtrace come parts of its cost: the watchdog with its samples, a thread that only wakes as
/// often, and a layer in the router, without which no route can be learnt.
const SERVERS: [&str; 7] = [
    "bare",
    "lagtrace",
    "lagtrace::start",
    "sleeping thread",
    "empty layer",
    "TraceLayer",
    "second bare server",
];
const CONNECTIONS: usize = 32;
const SLICE: Duration = Duration::from_millis(40);
const WARM_UP_SLICES: usize = 5;
const SLICES: usize = 30;

/// Prints its port, and serves until it is killed.
pub fn serve(tool: &str) -> Result<()> {
    let order = |Path(id): Path<u32>| async move {
        Json(serde_json::json!({ "id": id, "items": ["tea", "cups"] }))
    };
    let mut app = Router::new().route("/orders/{id}", get(order));
    if tool == "TraceLayer" {
        let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
        logger.with_writer(std::io::sink).init();
        app = app.layer(TraceLayer::new_for_http());
    } else if tool == "empty layer" {
        app = app.layer(());
    } else if tool == "sleeping thread" {
        std::thread::spawn(|| {
            loop {
                std::thread::sleep(Duration::from_millis(5))
            }
        });
    } else if tool == "lagtrace::start" {
        lagtrace_tokio::start();
    }
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        println!("{}", listener.local_addr()?.port());
        match tool {
            "lagtrace" => lagtrace_tokio::axum::serve(listener, app).await,
            _ => axum::serve(listener, app.into_make_service()).await,
        }
    })?;
    Ok(())
}

struct Server {
    process: Child,
    connections: Vec<TcpStream>,
    _scratch: tempfile::TempDir,
}

impl Server {
    fn start(tool: &str) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["serve", tool]).current_dir(scratch.path()).stdout(Stdio::piped());
        command.envs(tool.starts_with("lagtrace").then_some(("LAGTRACE_OUTPUT", "trace")));
        let mut server =
            Self { process: command.spawn()?, connections: Vec::new(), _scratch: scratch };
        let mut port = String::new();
        BufReader::new(server.process.stdout.take().context("no output")?).read_line(&mut port)?;
        for _ in 0..CONNECTIONS {
            server.connections.push(TcpStream::connect(("127.0.0.1", port.trim().parse()?))?);
        }
        Ok(server)
    }

    /// Over all its threads.
    fn cpu_ns(&self) -> Result<f64> {
        let of_thread = |thread: std::io::Result<fs::DirEntry>| {
            let counts = fs::read_to_string(thread?.path().join("schedstat"))?;
            Ok(counts.split(' ').next().unwrap_or_default().parse::<f64>()?)
        };
        fs::read_dir(format!("/proc/{}/task", self.process.id()))?.map(of_thread).sum()
    }

    /// Loads it for one slice, and gives the microseconds of CPU for each request.
    fn slice(&mut self) -> Result<f64> {
        let (before, end, mut requests) = (self.cpu_ns()?, Instant::now() + SLICE, 0);
        while Instant::now() < end {
            for connection in &mut self.connections {
                connection.write_all(b"GET /orders/7 HTTP/1.1\r\nhost: localhost\r\n\r\n")?;
            }
            for connection in &mut self.connections {
                requests += usize::from(connection.read(&mut [0; 1024])? > 0);
            }
        }
        Ok((self.cpu_ns()? - before) / 1e3 / requests as f64)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub fn compare(rounds: usize) -> Result<()> {
    let mut medians = SERVERS.map(|_| Vec::new());
    for _ in 0..rounds {
        let mut servers =
            SERVERS.iter().map(|tool| Server::start(tool)).collect::<Result<Vec<_>>>()?;
        let mut costs = SERVERS.map(|_| Vec::new());
        for _ in 0..WARM_UP_SLICES + SLICES {
            for (server, costs) in servers.iter_mut().zip(&mut costs) {
                costs.push(server.slice()?);
            }
        }
        for (medians, costs) in medians.iter_mut().zip(costs) {
            medians.push(crate::compare::quantile(&costs[WARM_UP_SLICES..], 0.5));
        }
    }
    for (tool, costs) in SERVERS.iter().zip(&medians).skip(1) {
        let target = (*tool == "lagtrace").then_some(1.03);
        print_row(
            &format!("axum, CPU per request: {tool}"),
            "µs",
            costs,
            "bare",
            &medians[0],
            target,
        );
    }
    Ok(())
}
