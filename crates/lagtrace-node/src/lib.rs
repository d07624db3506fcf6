//! The probe that lagtrace loads into Node.js.
//!
//! The `lagtrace` binary builds this crate as a shared library and carries it, with the
//! [`SCRIPTS`] that load it. The probe patches libuv's call of `epoll_pwait`, wraps the callbacks
//! that mark the loop's phases, and samples the loop's stack while it is busy.
//!
//! Node calls the `hooks`, and the scripts call the `exports`. Both report to the thread's `probe`,
//! which turns that into events. `sys` holds the calls into Node. `session` checks each assumption
//! about Node at the start. Where one fails, the probe records less and leaves a caveat in the trace.
//!
//! It works on Linux, on x86-64 and arm64. Elsewhere the library is empty.

macro_rules! where_supported {
    ($(mod $name:ident;)*) => {
        $(#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))] mod $name;)*
    };
}

where_supported! {
    mod callbacks;
    mod callers;
    mod churn;
    mod code_map;
    mod current;
    mod entry;
    mod exports;
    mod heap;
    mod hooks;
    mod immediates;
    mod jobs;
    mod js_stack;
    mod probe;
    mod requests;
    mod sampler;
    mod session;
    mod sites;
    mod sys;
    mod timeline;
}

/// Whether there is a probe for this platform.
pub const IS_SUPPORTED: bool =
    cfg!(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")));

/// The script that Node loads before the program.
pub const PRELOAD: &str = "preload.cjs";
/// The script whose `start` function begins a recording in a running process.
pub const LOADER: &str = "loader.cjs";

/// The names and texts of the scripts.
pub const SCRIPTS: [(&str, &str); 6] = [
    (PRELOAD, include_str!("../js/preload.cjs")),
    (LOADER, include_str!("../js/loader.cjs")),
    ("context.cjs", include_str!("../js/context.cjs")),
    ("requests.cjs", include_str!("../js/requests.cjs")),
    ("routes.cjs", include_str!("../js/routes.cjs")),
    ("timers.cjs", include_str!("../js/timers.cjs")),
];
