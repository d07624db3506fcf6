//! One run of one tool, in a process of its own.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::time::{ClockId, clock_gettime};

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

impl Contestant {
    pub fn bare(self) -> Self {
        Self { tool: "bare", ..self }
    }

    pub fn run(self, workload: &str, count: u64) -> Result<Run> {
        let scratch = tempfile::tempdir()?;
        let mut command = Command::new(std::env::current_exe()?.with_file_name(self.build));
        command.args([self.tool, workload, &count.to_string()]).current_dir(scratch.path());
        if self.tool.starts_with("lagtrace") {
            command.env("LAGTRACE_OUTPUT", "trace");
        }
        let output = command.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "{} failed on {workload}", self.tool);
        let usage = String::from_utf8(output.stdout)?;
        let (cpu_ns, peak_bytes) = usage.trim().split_once(' ').context("no usage was printed")?;
        let trace_bytes = bytes_in(scratch.path())? as f64;
        Ok(Run { cpu_ns: cpu_ns.parse()?, peak_bytes: peak_bytes.parse()?, trace_bytes })
    }
}

/// Prints what [`Contestant::run`] reads.
pub fn print_usage() -> Result<()> {
    let cpu = clock_gettime(ClockId::ProcessCPUTime);
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    let peak_kib: u64 = peak.trim_end_matches("kB").trim().parse()?;
    println!("{} {}", cpu.tv_sec * 1_000_000_000 + cpu.tv_nsec, peak_kib << 10);
    Ok(())
}

fn bytes_in(path: &Path) -> Result<u64> {
    if path.is_dir() {
        fs::read_dir(path)?.map(|entry| bytes_in(&entry?.path())).sum()
    } else {
        Ok(path.metadata()?.len())
    }
}
