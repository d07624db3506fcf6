//! Keeps `errno` as the program left it.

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
