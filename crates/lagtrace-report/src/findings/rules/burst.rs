//! Many short callbacks ran in one turn.

use lagtrace_format::kind;

use super::{Case, Verdict};

pub fn judge(case: &Case) -> Verdict {
    let remedy = match &*case.finding.culprit.kind {
        kind::TIMEOUT | kind::INTERVAL => {
            "These timers fall due together. Spread their deadlines, or let one timer work through a queue a little at a time.".to_owned()
        }
        kind::IMMEDIATE => format!(
            "All immediates that are queued run in one turn. Queue a small batch, and let its last one queue the next with {}.",
            case.platform.yielding()
        ),
        _ => "Much work became ready at once, and each piece waited for those before it. Make this code cheaper, or limit how much is under way at a time.".to_owned(),
    };
    let what = format!("A burst of short {} callbacks{} held the loop", case.kind(), case.at());
    Verdict { rule: "burst", what, remedy }
}
