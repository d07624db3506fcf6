//! A library to preload, under which the wall clock goes back an hour each time it is read.

use std::sync::atomic::{AtomicI64, Ordering};

const CLOCK_REALTIME: i32 = 0;
const SYS_CLOCK_GETTIME: i64 = if cfg!(target_arch = "x86_64") { 228 } else { 113 };

unsafe extern "C" {
    fn syscall(number: i64, ...) -> i64;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: i32, seconds: *mut i64) -> i32 {
    static READINGS: AtomicI64 = AtomicI64::new(0);
    // SAFETY: the caller passes a `timespec`, which begins with its seconds.
    unsafe {
        let status = syscall(SYS_CLOCK_GETTIME, clock, seconds);
        if clock == CLOCK_REALTIME {
            *seconds -= READINGS.fetch_add(3600, Ordering::Relaxed);
        }
        status as i32
    }
}
