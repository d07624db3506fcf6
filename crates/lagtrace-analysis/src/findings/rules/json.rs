//! One call of `JSON.parse` or `JSON.stringify` took long.

use super::{Case, Verdict};

/// Each call, V8's name for it, and what to do about it.
const CALLS: [(&str, &str, &str); 2] = [
    ("JSON.parse", "JsonParse", "Limit the size of the input, read it with a streaming parser"),
    ("JSON.stringify", "JsonStringify", "Send fewer items at a time, stream them one by one"),
];

pub fn judge(case: &Case) -> Option<Verdict> {
    let (call, _, advice) = (CALLS.iter().find(|(call, builtin, _)| case.calls(&[call, builtin])))
        .or_else(|| CALLS.iter().find(|(call, ..)| case.hot_line.contains(call)))
        .filter(|_| case.is_off_cpu() != Some(true))?;
    Some(Verdict {
        rule: "large-json",
        what: format!("{} held the loop in {call}", case.who()),
        remedy: format!(
            "`{call}` cannot pause. {advice}, or do the work in {}.",
            case.platform.elsewhere()
        ),
    })
}
