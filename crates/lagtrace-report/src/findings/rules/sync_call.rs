//! JavaScript called a synchronous function that has an asynchronous twin.

use lagtrace_format::{Origin, Site};

use super::{Case, Verdict};

pub fn judge(case: &Case) -> Option<Verdict> {
    let (call, remedy) = named_sync(case).or_else(|| atomics_wait(case))?;
    let what = format!("{} blocked the loop in {call}", case.who());
    Some(Verdict { rule: "sync-call", what, remedy })
}

fn named_sync(case: &Case) -> Option<(String, String)> {
    let (site, twin) = case.callees().find_map(|site| Some((site, twin_of(site)?)))?;
    let call = format!("{twin}Sync");
    let mut callers = case.callees().take_while(|&caller| caller != site);
    let remedy = if callers.any(|caller| caller.origin == Origin::Library) {
        format!(
            "A package calls `{call}`. Use that package's asynchronous API, or call it once at start-up and keep the result."
        )
    } else if site.origin == Origin::Library {
        format!("Use the package's asynchronous `{twin}`, if it has one, in place of `{call}`.")
    } else if site.file.as_deref() == Some("node:zlib") {
        // Its public functions all have the same frames, whose names no user knows.
        let remedy =
            "Use its asynchronous form, such as `gzip` in place of `gzipSync`, or a stream.";
        return Some(("a synchronous zlib call".to_owned(), remedy.to_owned()));
    } else {
        let twin = if twin == "exists" { "access" } else { twin };
        format!("Use the asynchronous `{twin}` in place of `{call}`.")
    };
    Some((call, remedy))
}

/// `readFile` for a frame of `Object.readFileSync`.
fn twin_of(site: &Site) -> Option<&str> {
    let twin = site.function.as_deref()?.rsplit('.').next()?.strip_suffix("Sync")?;
    (!twin.is_empty() && twin.chars().all(|letter| letter.is_ascii_alphanumeric())).then_some(twin)
}

fn atomics_wait(case: &Case) -> Option<(String, String)> {
    let remedy = "Use `Atomics.waitAsync`, or a timer if this is only a pause.";
    let is_waiting = case.line_calls(&["Atomics.wait("]);
    is_waiting.then(|| ("Atomics.wait".to_owned(), remedy.to_owned()))
}
