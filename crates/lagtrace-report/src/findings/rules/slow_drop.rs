//! Dropping a Rust value took long.

use lagtrace_format::Site;

use super::{Case, Verdict};

pub fn judge(case: &Case) -> Option<Verdict> {
    let is_destructor =
        |site: &Site| site.function.as_deref().is_some_and(|name| name.ends_with("Drop>::drop"));
    (case.calls(&["drop_in_place"]) || is_destructor(&case.finding.place)).then(|| Verdict {
        rule: "slow-drop",
        what: format!("{} held the loop while dropping a value", case.who()),
        remedy: format!("Hand the value to {} and drop it there.", case.platform.elsewhere()),
    })
}
