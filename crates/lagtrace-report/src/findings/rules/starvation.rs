//! A drain of ticks or promise jobs kept refilling itself.

use lagtrace_format::kind;

use super::{Case, Platform, Verdict};

pub fn judge(case: &Case) -> Verdict {
    let (chain, remedy) = match (case.platform, &*case.finding.culprit.kind) {
        (Platform::JavaScript, kind::TICK) => (
            "ticks",
            "The loop cannot turn until no tick is left. Queue the next step with `setImmediate` in place of `process.nextTick`.".to_owned(),
        ),
        (Platform::JavaScript, _) => (
            "ticks or promise jobs",
            "Neither `process.nextTick` nor awaiting a settled promise lets the loop turn. Queue the next step with `setImmediate`, or now and then `await setImmediate()` from `node:timers/promises`.".to_owned(),
        ),
        (platform, _) => (
            "microtasks",
            format!("The loop cannot turn until none is left. Continue with {} from time to time.", platform.yielding()),
        ),
    };
    Verdict {
        rule: "starvation",
        what: format!("A chain of {chain}{} starved the loop", case.at()),
        remedy,
    }
}
