//! One poll kept reading from a socket that never made it wait.

use lagtrace_analysis::Cause;

use super::{Case, Verdict};

const REMEDY: &str = "At the end of a stream a read returns `Ok(0)` at once, every time. End the loop there, and await `readable()` after `WouldBlock`.";

pub fn judge(case: &Case) -> Option<Verdict> {
    let is_one_poll =
        case.finding.cause == Some(Cause::Callback) && case.is_off_cpu() != Some(true);
    let reads = case.calls(&["try_read", "try_recv", "poll_read"])
        && (case.enters(&["/tokio-"]) || case.calls(&["tokio::"]));
    (is_one_poll && reads)
        .then(|| Verdict::held(case, "endless-read", "in reads that never wait", REMEDY))
}
