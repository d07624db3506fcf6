//! A callback loaded a module while the program was already at work.

use lagtrace_format::Origin;

use super::{Case, Verdict};
use crate::findings::finding::Urgency;

pub fn judge(case: &Case) -> Option<Verdict> {
    let is_loading = case.callees().any(|site| site.origin == Origin::Loader);
    (is_loading && case.finding.urgency != Urgency::StartUp).then(|| Verdict {
        rule: "late-require",
        what: format!("{} held the loop while loading a module", case.who()),
        remedy: "Move the `require` or `import` to the top of the file, so that it is paid for \
            before the program starts to serve."
            .to_owned(),
    })
}
