//! CPU per request on a small JSON route of axum. All servers stay up, and the load moves between them.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use tower_http::trace::TraceLayer;

use crate::compare::print_row;
use crate::measure::{Contestant, contestant};
use crate::orders;

/// After lagtrace come parts of its cost: the watchdog with its samples, a thread that only wakes as
/// often, and a layer in the router, without which no route can be learnt.
const SERVERS: [Contestant; 9] = [
    contestant("stable", "bare"),
    contestant("stable", "lagtrace"),
    contestant("stable", "lagtrace::start"),
    contestant("stable", "sleeping thread"),
    contestant("stable", "empty layer"),
    contestant("stable", "TraceLayer"),
    contestant("stable", "second bare server"),
    contestant("unlinked", "bare"),
    contestant("unlinked", "record"),
];
const CONNECTIONS: usize = 32;
const SLICE: Duration = Duration::from_millis(40);
const WARM_UP_SLICES: usize = 5;
const SLICES: usize = 30;

pub fn serve(tool: &str) -> Result<()> {
    let mut app = orders::app();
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
    orders::listen(async |listener| match tool {
        "lagtrace" => lagtrace_tokio::axum::serve(listener, app).await,
        _ => axum::serve(listener, app).await,
    })
}

struct Server {
    /// The server, or the `lagtrace` that has started it.
    process: Child,
    serving: u32,
    connections: Vec<TcpStream>,
    _scratch: tempfile::TempDir,
}

impl Server {
    fn start(contestant: &Contestant) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let mut command = contestant.command(scratch.path())?;
        let mut process = command.arg("serve").stdout(Stdio::piped()).spawn()?;
        let mut line = String::new();
        BufReader::new(process.stdout.take().context("no output")?).read_line(&mut line)?;
        let (port, serving) = line.trim().split_once(' ').context("the server did not start")?;
        let mut server =
            Self { process, serving: serving.parse()?, connections: Vec::new(), _scratch: scratch };
        for _ in 0..CONNECTIONS {
            server.connections.push(TcpStream::connect(("127.0.0.1", port.parse()?))?);
        }
        Ok(server)
    }

    /// Over all its threads, and those of `lagtrace`.
    fn cpu_ns(&self) -> Result<f64> {
        let of_thread = |thread: std::io::Result<fs::DirEntry>| {
            let counts = fs::read_to_string(thread?.path().join("schedstat"))?;
            Ok(counts.split(' ').next().unwrap_or_default().parse::<f64>()?)
        };
        let of_process =
            |id| fs::read_dir(format!("/proc/{id}/task"))?.map(of_thread).sum::<Result<f64>>();
        BTreeSet::from([self.serving, self.process.id()]).into_iter().map(of_process).sum()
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
        let _ = Pid::from_raw(self.serving as i32).map(|id| kill_process(id, Signal::KILL));
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub fn compare(rounds: usize) -> Result<()> {
    let mut medians = SERVERS.map(|_| Vec::new());
    for _ in 0..rounds {
        let mut servers = SERVERS.iter().map(Server::start).collect::<Result<Vec<_>>>()?;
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
    let mut bare = &medians[0];
    for (Contestant { tool, .. }, costs) in SERVERS.iter().zip(&medians) {
        if *tool == "bare" {
            bare = costs;
            continue;
        }
        let target = (*tool == "lagtrace").then_some(1.03);
        print_row(&format!("axum, CPU per request: {tool}"), "µs", costs, "bare", bare, target);
    }
    Ok(())
}
