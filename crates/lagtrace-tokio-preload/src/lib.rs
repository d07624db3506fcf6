//! The probe for a Tokio program that does not link `lagtrace-tokio`.
//!
//! `lagtrace record` reads the program's symbol table into a [`Plan`], and has this library loaded
//! before `main`. Tokio calls each task's `poll` and `schedule` through a constant table, and the
//! probe points those entries at itself. That gives every poll and wake exactly, whatever Tokio's
//! structures look like. Of those it reads only the thread-local `CONTEXT`, which it checks at the
//! first poll.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod probe;

mod plan;

pub use plan::Plan;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use probe::start;

/// Defines the function that the preloaded library calls. Only the shared library uses it, so
/// `lagtrace` itself does not compile the probe's thousands of stand-ins.
#[macro_export]
macro_rules! entry_point {
    () => {
        /// # Safety
        /// `plan` must be a terminated text.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn lagtrace_enter(plan: *const std::ffi::c_char) {
            // SAFETY: the caller has promised that.
            $crate::start(&unsafe { std::ffi::CStr::from_ptr(plan) }.to_string_lossy());
        }
    };
}
