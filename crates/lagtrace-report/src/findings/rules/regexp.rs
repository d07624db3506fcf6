//! A regular expression took long, because it backtracks or because it runs very often.

use super::{Case, Verdict};

/// Calls that take nothing but a regular expression, or are given a literal one.
const CALLS: [&str; 8] = [
    ".test(",
    ".match(",
    ".matchAll(",
    "/.exec(",
    ".replace(/",
    ".replaceAll(/",
    ".search(/",
    ".split(/",
];

pub fn judge(case: &Case) -> Option<Verdict> {
    (case.line_calls(&CALLS) || case.calls(&["RegExp"])).then(|| Verdict {
        rule: "slow-regexp",
        what: format!("{} held the loop in a regular expression", case.who()),
        remedy:
            "Run it less often, or on shorter text. If a single match is slow, look for repeats \
            that can match the same text in many ways, such as `(a+)+`. The `re2` package matches \
            in linear time."
                .to_owned(),
    })
}
