//! Jobs waited for a thread of the worker pool.

use super::{Case, Platform, Verdict};

pub fn judge(case: &Case) -> Verdict {
    let setting = match case.platform {
        Platform::Tokio => "the runtime's `max_blocking_threads`",
        Platform::JavaScript | Platform::RustLoop => "`UV_THREADPOOL_SIZE` (4 by default)",
    };
    Verdict {
        rule: "full-pool",
        what: format!(
            "{} jobs{} filled the worker pool and kept others waiting",
            case.kind(),
            case.at()
        ),
        remedy: format!(
            "Raise {setting}, or run fewer of these jobs at a time so that a thread stays free."
        ),
    }
}
