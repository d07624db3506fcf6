//! A call of `node:crypto` that has no `Sync` in its name computed on the loop.

use super::{Case, Verdict};

const REMEDY: &str = "This call computes on the loop. Give `sign`, `verify` or `randomBytes` a callback, \
    or use `crypto.subtle`: both run on the worker pool. Parse keys once, and feed a hash large data in pieces.";

pub fn judge(case: &Case) -> Option<Verdict> {
    case.enters(&["node:internal/crypto/"])
        .then(|| Verdict::held(case, "sync-crypto", "in node:crypto", REMEDY))
}
