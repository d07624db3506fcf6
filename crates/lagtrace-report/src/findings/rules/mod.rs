//! The rules, one to a file.

mod blocking_call;
mod burst;
pub(super) mod descheduled;
mod full_pool;
mod gc;
mod hang;
mod json;
mod lock;
mod long_callback;
mod module_loading;
mod off_cpu;
mod regexp;
mod slow_drop;
mod starvation;
mod sync_call;

use lagtrace_analysis::Cause;

use super::case::{Case, Platform};

/// What a rule says of a stall.
pub struct Verdict {
    pub rule: &'static str,
    /// The sentence up to "for 300 ms".
    pub what: String,
    /// The same for all stalls that are alike, so it has no measurements in it.
    pub remedy: String,
}

type Rule = fn(&Case) -> Option<Verdict>;

/// What a long callback may have been doing, the most telling first.
const JAVASCRIPT: &[Rule] = &[
    module_loading::judge,
    sync_call::judge,
    json::judge,
    regexp::judge,
    hang::judge,
    off_cpu::judge,
];
const RUST: &[Rule] =
    &[blocking_call::judge, lock::judge, slow_drop::judge, hang::judge, off_cpu::judge];

pub fn judge(case: &Case) -> Verdict {
    match case.stall.cause {
        Cause::Callback => {
            let rules = if case.platform == Platform::JavaScript { JAVASCRIPT } else { RUST };
            rules.iter().find_map(|rule| rule(case)).unwrap_or_else(|| long_callback::judge(case))
        }
        Cause::Microtasks => starvation::judge(case),
        Cause::Burst => burst::judge(case),
        Cause::Gc => gc::judge(case),
        Cause::Pool => full_pool::judge(case),
        Cause::Descheduled => descheduled::judge(),
    }
}
