//! Rust code waited for a lock that another thread held.

use super::{Case, Platform, Verdict};

const NAMES: [&str; 5] = ["Mutex", "RwLock", "Condvar", "lock_contended", "parking_lot"];

pub fn judge(case: &Case) -> Option<Verdict> {
    let otherwise = match case.platform {
        Platform::Tokio => "use the lock of the same name in `tokio::sync`".to_owned(),
        platform => format!("take it in {}", platform.elsewhere()),
    };
    let remedy = match case.stall.is_some_and(|stall| stall.unfinished) {
        true => "It was still waiting when the recording ended. If this is a deadlock, take locks \
            in the same order everywhere, and release each before calling other code."
            .to_owned(),
        false => format!("Hold the lock for less time wherever it is taken, or {otherwise}."),
    };
    (case.calls(&NAMES) && case.is_off_cpu() != Some(false)).then(|| Verdict {
        rule: "contended-lock",
        what: format!("{} blocked the loop waiting on a lock", case.who()),
        remedy,
    })
}
