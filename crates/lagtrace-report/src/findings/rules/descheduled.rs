//! The operating system did not run the loop's thread.

use super::{Case, Verdict};

pub const REMEDY: &str = "Most of this time the thread could not run. Look for a CPU limit on the container \
    (`nr_throttled` in `cpu.stat`), other busy processes on the host, or something that stopped the process.";

pub fn judge(_: &Case) -> Verdict {
    let what = "The operating system did not run the loop's thread".to_owned();
    Verdict { rule: "descheduled", what, remedy: REMEDY.to_owned() }
}
