#![allow(unsafe_code)]

/// Has `handler` called when the process exits, as by `std::process::exit`.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function, which lives as long as this code does.
    unsafe { libc::atexit(handler) };
}
