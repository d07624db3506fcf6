//! Short callbacks took so much time that work queued behind them.

use super::{Case, Verdict};
use crate::findings::saturation::saturation;

pub fn judge(case: &Case) -> Verdict {
    let remedy = match saturation(case.on) {
        Some(_) => {
            "No one callback is long, but the loop has more work than it can keep up with. Make this code cheaper, or spread the load over more loops."
        }
        None => {
            "It is too short for a stall, but other work queues behind it. Make this code cheaper, or run it less often."
        }
    };
    Verdict {
        rule: "busy-loop",
        what: format!("{} kept the loop busy", case.who()),
        remedy: remedy.to_owned(),
    }
}
