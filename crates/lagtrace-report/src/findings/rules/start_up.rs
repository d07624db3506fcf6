//! The entry script computed for long.

use super::{Case, Verdict};
use crate::findings::finding::Urgency;

const REMEDY: &str = "This is start-up, so it delays only what was set going before it. Start timers and servers after it.";

pub fn judge(case: &Case) -> Option<Verdict> {
    (case.finding.urgency == Urgency::StartUp)
        .then(|| Verdict::held(case, "start-up", "during start-up", REMEDY))
}
