//! Rust code spent its time turning values into JSON, or JSON into values.

use super::{Case, Verdict};

pub fn judge(case: &Case) -> Option<Verdict> {
    if case.is_off_cpu() == Some(true) {
        return None;
    }
    // A reply is serialised after its handler has returned, so the place itself may be serde's.
    let is_in = |function: &str, file: &str| {
        let place = &case.finding.place;
        case.calls(&[function])
            || case.enters(&[file])
            || place.function.as_deref().is_some_and(|name| name.contains(function))
    };
    let elsewhere = case.platform.elsewhere();
    let (doing, remedy) = if is_in("serde_json::ser", "/src/ser.rs")
        && is_in("serde_json", "/serde_json-")
    {
        (
            "serialising JSON",
            format!(
                "Send fewer items at a time, stream them one by one, or serialise in {elsewhere}."
            ),
        )
    } else if is_in("serde_json", "/serde_json-") {
        ("parsing JSON", format!("Limit the size of the input, or parse it in {elsewhere}."))
    } else {
        return None;
    };
    Some(Verdict::held(case, "large-json", doing, &remedy))
}
