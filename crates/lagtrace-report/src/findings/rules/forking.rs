//! Starting a child process copied the page tables of a large parent.

use super::{Case, Verdict};

const REMEDY: &str = "Even an asynchronous `spawn` forks on the loop, and a fork takes longer the \
    more memory the process has. Keep one child running and send it the work, or have a small \
    helper process, started early, do the spawning.";

pub fn judge(case: &Case) -> Option<Verdict> {
    let is_forking = case.enters(&["node:internal/child_process"]) && case.calls(&["spawn"]);
    is_forking.then(|| Verdict::held(case, "fork", "forking a child process", REMEDY))
}
