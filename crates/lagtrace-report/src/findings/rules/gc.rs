//! Garbage collection took most of a stall.

use super::{Case, Verdict};
use crate::text::Naming;

pub fn judge(case: &Case) -> Verdict {
    let allocator = case.stall.and_then(|stall| case.on.site_label(&stall.allocations.first()?.0));
    let (what, remedy) = match allocator {
        Some(line) => (
            format!("Garbage collection of what {line} keeps alive held the loop"),
            "This line allocated most of what stays alive, and a collection takes longer the more that is. Bound the cache or queue that it fills, or keep the data in a `Buffer` or typed array.",
        ),
        None => (
            format!("Garbage collection{} held the loop", case.at()),
            "A collection takes longer the more objects are alive. Bound caches and queues, keep bulk data in a `Buffer` or typed array, and check that the heap is not near its limit.",
        ),
    };
    Verdict { rule: "garbage-collection", what, remedy: remedy.to_owned() }
}
