//! Runs one workload on one event loop, in a process of its own.

use std::fmt;
use std::fs::Metadata;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use lagtrace_loop::recorder::OUTPUT_VARIABLE;

use crate::workload::Workload;

#[derive(Clone, Copy, PartialEq)]
pub enum Contestant {
    Ours,
    Libuv,
    Tokio,
    Node,
}

pub struct Run {
    /// From the start of the process to its end. Node's has its start-up taken off.
    pub wall_ms: f64,
    pub lateness_ms: Vec<f64>,
    pub trace_bytes: u64,
}

impl Contestant {
    pub fn run(self, workload: Workload) -> Result<Run> {
        let mut run = self.run_process(workload)?;
        if self == Self::Node {
            run.wall_ms -= self.run_process(Workload::Timers { count: 0, durations: 1 })?.wall_ms;
        }
        Ok(run)
    }

    fn run_process(self, workload: Workload) -> Result<Run> {
        let scratch = tempfile::tempdir()?;
        let trace = scratch.path().join("bench.lagtrace");
        let mut command = self.command()?;
        command.args(workload.to_arguments()).env(OUTPUT_VARIABLE, &trace).stderr(Stdio::inherit());

        let start = Instant::now();
        let output = command.output().with_context(|| format!("cannot run {self}"))?;
        let wall_ms = start.elapsed().as_secs_f64() * 1e3;
        ensure!(output.status.success(), "{self} failed: {}", output.status);

        let parse = |line: &str| Ok(line.parse::<f64>()? / 1e6);
        let lateness_ms =
            str::from_utf8(&output.stdout)?.lines().map(parse).collect::<Result<_>>()?;
        let trace_bytes = if self == Self::Ours { bytes_in(&trace)? } else { 0 };
        Ok(Run { wall_ms, lateness_ms, trace_bytes })
    }

    fn command(self) -> Result<Command> {
        let own = std::env::current_exe()?;
        let (program, argument) = match self {
            Self::Ours => (own, Some("ours")),
            Self::Tokio => (own, Some("tokio")),
            Self::Libuv => (own.with_file_name("libuv-peer"), None),
            Self::Node => {
                ("node".into(), Some(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/node.js")))
            }
        };
        let mut command = Command::new(program);
        command.args(argument);
        Ok(command)
    }
}

fn bytes_in(folder: &Path) -> Result<u64> {
    let size = |entry: Metadata| if entry.is_file() { entry.len() } else { 0 };
    folder.read_dir()?.map(|entry| Ok(size(entry?.metadata()?))).sum()
}

impl fmt::Display for Contestant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["lagtrace-loop", "libuv", "Tokio", "Node"][*self as usize])
    }
}
