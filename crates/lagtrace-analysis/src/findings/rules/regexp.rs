//! A regular expression took long, which mostly means that it backtracks.

use super::{Case, Verdict};

/// Calls that take nothing but a regular expression, or are given a literal one.
const IN_SOURCE: [&str; 7] =
    ["/.test(", "/.exec(", ".match(/", ".matchAll(", ".replace(/", ".replaceAll(/", ".search(/"];

pub fn judge(case: &Case) -> Option<Verdict> {
    let is_in_source = IN_SOURCE.iter().any(|call| case.hot_line.contains(call));
    (case.calls(&["RegExp"]) || is_in_source).then(|| Verdict {
        rule: "slow-regexp",
        what: format!("{} held the loop in a regular expression", case.who()),
        remedy: "Look for repeats that can match the same text in many ways, such as `(a+)+`, and \
            limit the length of the input. The `re2` package matches in linear time."
            .to_owned(),
    })
}
