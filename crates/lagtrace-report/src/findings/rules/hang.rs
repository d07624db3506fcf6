//! A callback never returned.

use super::{Case, Verdict};
use crate::findings::finding::Urgency;

pub fn judge(case: &Case) -> Option<Verdict> {
    let suspect = match case.is_off_cpu() {
        Some(true) => "a deadlock, or a wait with no timeout",
        Some(false) => {
            "a loop that cannot end, or that waits for a callback which it keeps from running"
        }
        None => "an endless loop or a deadlock",
    };
    (case.finding.urgency == Urgency::Hang).then(|| Verdict {
        rule: "hang",
        what: format!(
            "{} had not returned when the recording ended, after holding the loop",
            case.who()
        ),
        remedy: format!("Look for {suspect}."),
    })
}
