//! A callback waited for something, and its stack does not say for what.

use super::{Case, Verdict};

pub fn judge(case: &Case) -> Option<Verdict> {
    case.is_off_cpu()?.then(|| Verdict {
        rule: "blocking-wait",
        what: format!("{} blocked the loop, mostly off the CPU,", case.who()),
        remedy: format!(
            "The thread slept in a call, such as a read, a lock or a wait for a process. Use that call's asynchronous form, or move it to {}.",
            case.platform.elsewhere()
        ),
    })
}
