//! JavaScript called a synchronous function that has an asynchronous twin.

use lagtrace_format::{Origin, Site};

use super::{Case, Verdict};

pub fn judge(case: &Case) -> Option<Verdict> {
    let (call, remedy) = case.callees().find_map(twin).or_else(|| atomics_wait(case))?;
    let what = format!("{} blocked the loop in {call}", case.who());
    Some(Verdict { rule: "sync-call", what, remedy })
}

fn twin(site: &Site) -> Option<(&str, String)> {
    let call = site.function.as_deref()?.rsplit('.').next()?;
    let is_name =
        |name: &&str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric());
    let twin = call.strip_suffix("Sync").filter(is_name)?;
    let remedy = match (site.origin, twin) {
        (Origin::Library, _) => {
            format!("Use the package's asynchronous `{twin}`, if it has one, in place of `{call}`.")
        }
        (_, "exists") => format!("Use the asynchronous `access` in place of `{call}`."),
        _ => format!("Use the asynchronous `{twin}` in place of `{call}`."),
    };
    Some((call, remedy))
}

fn atomics_wait(case: &Case) -> Option<(&'static str, String)> {
    (case.calls(&["AtomicsWait"]) || case.hot_line.contains("Atomics.wait(")).then(|| {
        ("Atomics.wait", "Use `Atomics.waitAsync`, or a timer if this is only a pause.".to_owned())
    })
}
