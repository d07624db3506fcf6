//! What a run tells of its own cost.

use std::fs;

use anyhow::{Context, Result};
use rustix::time::{ClockId, clock_gettime};

/// Prints the nanoseconds of CPU and the peak bytes of this process.
pub fn print() -> Result<()> {
    let cpu = clock_gettime(ClockId::ProcessCPUTime);
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    let peak_kib: u64 = peak.trim_end_matches("kB").trim().parse()?;
    println!("{} {}", cpu.tv_sec * 1_000_000_000 + cpu.tv_nsec, peak_kib << 10);
    Ok(())
}
