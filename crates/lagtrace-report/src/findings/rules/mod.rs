//! The rules, one to a file.

mod blocking_call;
mod burst;
mod crypto;
pub(super) mod descheduled;
mod endless_read;
mod forking;
mod full_pool;
mod gc;
mod hang;
mod hashing;
mod intl;
mod json;
mod lock;
mod logging;
mod long_callback;
mod module_loading;
mod off_cpu;
mod regexp;
mod saturation;
mod schema;
mod serde;
mod slow_drop;
mod sqlite;
mod start_up;
mod starvation;
mod sync_call;
mod tls;
mod verdict;

use lagtrace_analysis::{Cause, Profile, Stall, common_stack};
use lagtrace_format::{Site, kind};

use super::case::{Case, Platform};
use super::finding::Finding;
use verdict::Verdict;

type Rule = fn(&Case) -> Option<Verdict>;

/// The rules for calls whose work goes on after they have returned.
pub const WITH_AFTERMATH: [&str; 1] = [tls::RULE];

/// What the code may have been doing, the most telling first.
const JAVASCRIPT: &[Rule] = &[
    module_loading::judge,
    logging::judge,
    hashing::judge,
    sqlite::judge,
    tls::judge,
    schema::judge,
    sync_call::judge,
    forking::judge,
    crypto::judge,
    intl::judge,
    json::judge,
    regexp::judge,
    hang::judge,
    off_cpu::judge,
    start_up::judge,
];
const RUST: &[Rule] = &[
    endless_read::judge,
    blocking_call::judge,
    lock::judge,
    serde::judge,
    slow_drop::judge,
    hang::judge,
    off_cpu::judge,
];

/// Gives a finding the words of the first rule that fits these stacks, each with its time.
pub fn explain(
    finding: Finding,
    stall: Option<&Stall>,
    stacks: &[(&[&Site], u64)],
    profile: &Profile,
) -> Finding {
    let case = Case::new(&finding, stall, common_stack(stacks), profile);
    let (Verdict { rule, what, remedy }, inside) = (judge(&case), case.package_frame().cloned());
    Finding { rule, sentence: what, remedy, inside, ..finding }
}

fn judge(case: &Case) -> Verdict {
    let otherwise = match case.finding.cause {
        Some(Cause::Gc) => return gc::judge(case),
        Some(Cause::Pool) => return full_pool::judge(case),
        Some(Cause::Descheduled) => return descheduled::judge(case),
        Some(Cause::Microtasks) => return starvation::judge(case),
        Some(Cause::Burst) => burst::judge,
        Some(Cause::Callback) => long_callback::judge,
        None if &*case.finding.culprit.kind == kind::GC => return gc::judge(case),
        None => saturation::judge,
    };
    let rules = if case.platform == Platform::JavaScript { JAVASCRIPT } else { RUST };
    rules.iter().find_map(|rule| rule(case)).unwrap_or_else(|| otherwise(case))
}
