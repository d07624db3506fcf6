//! The operating system did not run the loop's thread.

use super::{Case, Verdict};

pub const REMEDY: &str = "Most of this time the thread could not run. Look for a CPU limit on the container \
    (`nr_throttled` in `cpu.stat`), other busy processes on the host, or something that stopped the process.";

pub fn judge(case: &Case) -> Verdict {
    let Some(millicpus) = case.stall.and_then(|stall| stall.cpu_limit) else {
        let what = "The operating system did not run the loop's thread".to_owned();
        return Verdict { rule: "descheduled", what, remedy: REMEDY.to_owned() };
    };
    let limit = format!("limit of {} CPUs", f64::from(millicpus) / 1000.0);
    let remedy = format!(
        "The cgroup had used up its {limit}, so the kernel held it back until the next period. \
         Raise the limit (`limits.cpu`, `--cpus`, `CPUQuota=`), or do less work: every thread and \
         process in the cgroup counts, the garbage collector's too."
    );
    Verdict { rule: "throttled", what: format!("The cgroup was throttled at its {limit}"), remedy }
}
