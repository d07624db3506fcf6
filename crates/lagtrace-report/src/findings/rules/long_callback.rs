//! A callback took long, and no other rule knows why.

use super::{Case, Verdict};

pub fn judge(case: &Case) -> Verdict {
    let (elsewhere, yielding) = (case.platform.elsewhere(), case.platform.yielding());
    Verdict {
        rule: "long-callback",
        what: format!("{} held the loop", case.who()),
        remedy: format!(
            "Move this work to {elsewhere}, or cut it into pieces of a few milliseconds with {yielding} between them."
        ),
    }
}
