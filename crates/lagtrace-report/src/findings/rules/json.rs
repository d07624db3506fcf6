//! `JSON.parse` or `JSON.stringify` took long.

use super::{Case, Verdict};

const CALLS: [(&str, &str); 2] = [
    ("JSON.parse", "Limit the size of the input, read it with a streaming parser"),
    ("JSON.stringify", "Send fewer items at a time, stream them one by one"),
];

pub fn judge(case: &Case) -> Option<Verdict> {
    let (call, advice) = CALLS.iter().find(|(call, _)| case.hot_line.contains(call))?;
    let elsewhere = case.platform.elsewhere();
    (case.is_off_cpu() != Some(true)).then(|| Verdict {
        rule: "large-json",
        what: format!("{} held the loop in {call}", case.who()),
        remedy: format!("`{call}` cannot pause. {advice}, or do the work in {elsewhere}."),
    })
}
