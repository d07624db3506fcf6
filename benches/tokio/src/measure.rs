//! One run of one tool, in a process of its own.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy)]
pub struct Contestant {
    /// One of the builds that `run` makes.
    pub build: &'static str,
    pub tool: &'static str,
}

pub struct Run {
    pub cpu_ns: f64,
    pub peak_bytes: f64,
    pub trace_bytes: f64,
}

pub const fn contestant(build: &'static str, tool: &'static str) -> Contestant {
    Contestant { build, tool }
}

impl Contestant {
    pub fn bare(self) -> Self {
        Self { tool: "bare", ..self }
    }

    /// Starts the tool in `scratch`, where its trace goes. `record` stands for `lagtrace record`.
    pub fn command(self, scratch: &Path) -> Result<Command> {
        let built = |name| std::env::current_exe().map(|own| own.with_file_name(name));
        let mut command = Command::new(built(self.build)?);
        if self.tool == "record" {
            command = Command::new(built("lagtrace")?);
            command.args(["record", "-q", "-o", "trace", "--"]).arg(built(self.build)?);
        } else if self.tool.starts_with("lagtrace") {
            command.env("LAGTRACE_OUTPUT", "trace");
        }
        command.arg(self.tool).current_dir(scratch);
        Ok(command)
    }

    pub fn run(self, workload: &str, count: u64) -> Result<Run> {
        let scratch = tempfile::tempdir()?;
        let mut command = self.command(scratch.path())?;
        command.args([workload, &count.to_string()]);
        let output = command.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "{} failed on {workload}", self.tool);
        let usage = String::from_utf8(output.stdout)?;
        let (cpu_ns, peak_bytes) = usage.trim().split_once(' ').context("no usage was printed")?;
        let trace_bytes = bytes_in(scratch.path())? as f64;
        Ok(Run { cpu_ns: cpu_ns.parse()?, peak_bytes: peak_bytes.parse()?, trace_bytes })
    }
}

fn bytes_in(path: &Path) -> Result<u64> {
    if path.is_dir() {
        fs::read_dir(path)?.map(|entry| bytes_in(&entry?.path())).sum()
    } else {
        Ok(path.metadata()?.len())
    }
}
