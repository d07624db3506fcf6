//! A callback took long, and no other rule knows why.

use super::{Case, Verdict};

pub fn judge(case: &Case) -> Verdict {
    Verdict {
        rule: "long-callback",
        what: format!("{} held the loop", case.who()),
        remedy: format!("Do less at a time, or move this work to {}.", case.platform.elsewhere()),
    }
}
