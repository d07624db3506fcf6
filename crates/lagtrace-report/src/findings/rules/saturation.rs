//! Short callbacks took so much time that work queued behind them.

use super::{Case, Verdict};

pub fn judge(case: &Case) -> Verdict {
    Verdict {
        rule: "busy-loop",
        what: format!("{} kept the loop busy", case.who()),
        remedy: "No one callback is long, but the loop has more work than it can keep up with. Make this code cheaper, or spread the load over more loops.".to_owned(),
    }
}
