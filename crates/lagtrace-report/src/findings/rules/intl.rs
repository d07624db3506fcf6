//! An `Intl` formatter was built for each call.

use super::{Case, Verdict};

/// The `toLocale…` methods build a formatter too, when they are given options.
const CALLS: [&str; 4] = ["Intl.", "toLocaleString(", "toLocaleDateString(", "toLocaleTimeString("];
const FRAMES: [&str; 4] = ["DateTimeFormat", "NumberFormat", "toLocale", "ToLocale"];
const REMEDY: &str = "Building an `Intl` formatter costs far more than using it, and `toLocaleString` \
    with options builds one each time. Create the formatter once, outside the handler, and reuse it.";

pub fn judge(case: &Case) -> Option<Verdict> {
    (case.line_calls(&CALLS) || case.calls(&FRAMES))
        .then(|| Verdict::held(case, "intl-per-call", "building Intl formatters", REMEDY))
}
