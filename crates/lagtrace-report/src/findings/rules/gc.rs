//! Garbage collection took most of a stall.

use super::{Case, Verdict};

pub fn judge(case: &Case) -> Verdict {
    Verdict {
        rule: "garbage-collection",
        what: format!("Garbage collection{} held the loop", case.at()),
        remedy: "A collection takes longer the more objects are alive. Bound caches and queues, \
            keep bulk data in a `Buffer` or typed array, and check that the heap is not near its limit."
            .to_owned(),
    }
}
