#![allow(unsafe_code)]

mod memory;
mod modules;
mod redirect;
mod thread;
mod timer;

pub(crate) use memory::{check_memory, read_memory};
pub(crate) use modules::{constants_of_executable, modules};
pub use redirect::{Redirect, Redirected};
pub(crate) use thread::BlockedThread;
pub use thread::ThreadId;
pub(crate) use timer::CpuTimer;

/// Whether stacks can be taken on this platform.
pub const IS_SUPPORTED: bool = true;

/// Runs `act` without letting it change `errno`, as a hook or a signal handler must.
#[inline]
pub fn keeping_errno<T>(act: impl FnOnce() -> T) -> T {
    // SAFETY: the C library gives each thread its own `errno`, valid for the thread's life. The
    // accesses are volatile because system calls change it unseen.
    unsafe {
        let errno = libc::__errno_location();
        let before = errno.read_volatile();
        let result = act();
        errno.write_volatile(before);
        result
    }
}
