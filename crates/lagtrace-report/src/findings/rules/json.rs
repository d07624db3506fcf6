//! `JSON.parse` or `JSON.stringify` took long.

use super::{Case, Verdict};

const COPYING: &str = "A round trip through JSON copies the whole value each time, and leaves much garbage. Copy only what changes, or share the value.";

pub fn judge(case: &Case) -> Option<Verdict> {
    if case.is_off_cpu() == Some(true) {
        return None;
    }
    let (call, advice) = if case.line_calls(&["JSON.parse( JSON.stringify("]) {
        return Some(Verdict::held(case, "json-copy", "copying a value through JSON", COPYING));
    } else if case.line_calls(&["JSON.parse("]) || case.calls(&["JsonParse"]) {
        ("JSON.parse", "Limit the size of the input, read it with a streaming parser")
    } else if case.line_calls(&["JSON.stringify("]) || case.calls(&["JsonStringif"]) {
        ("JSON.stringify", "Serialise fewer items at a time, stream them one by one")
    } else {
        return None;
    };
    let remedy = format!(
        "`{call}` cannot pause. {advice}, or do the work in {}.",
        case.platform.elsewhere()
    );
    Some(Verdict::held(case, "large-json", &format!("in {call}"), &remedy))
}
