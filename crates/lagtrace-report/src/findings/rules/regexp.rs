//! A regular expression took long, which mostly means that it backtracks.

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
        remedy: "Look for repeats that can match the same text in many ways, such as `(a+)+`, and \
            limit the length of the input. The `re2` package matches in linear time."
            .to_owned(),
    })
}
