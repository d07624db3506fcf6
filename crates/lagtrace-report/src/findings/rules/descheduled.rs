//! The operating system did not run the loop's thread.

use super::Verdict;

pub const REMEDY: &str = "No callback is to blame. Look for a CPU limit on the container \
    (`nr_throttled` in `cpu.stat`), other busy processes on the host, or something that stopped the process.";

pub fn judge() -> Verdict {
    let what = "The operating system did not run the loop's thread".to_owned();
    Verdict { rule: "descheduled", what, remedy: REMEDY.to_owned() }
}
