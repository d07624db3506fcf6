//! Finishes the writes that the probe's signal cuts short.
//!
//! Node expects a write to a terminal to be whole. After a short one it queues the output that
//! follows, and `process.exit()` would lose that.

use std::ffi::{c_int, c_void};

use libc::iovec;

use super::got::{Redirect, Redirected};
use super::signal::signals_answered;

static WRITE: Redirect = Redirect::new(c"write");
static WRITEV: Redirect = Redirect::new(c"writev");

/// While the result exists, the signal does not show in libuv's writes.
pub fn protect() -> Option<[Redirected; 2]> {
    // SAFETY: each hook has the signature of the function that it replaces.
    unsafe {
        Some([WRITE.to(write as *const () as usize)?, WRITEV.to(writev as *const () as usize)?])
    }
}

unsafe extern "C" fn write(fd: c_int, bytes: *const c_void, length: usize) -> isize {
    type Original = unsafe extern "C" fn(c_int, *const c_void, usize) -> isize;
    let signals = signals_answered();
    // SAFETY: it is the function that this one replaced, and the arguments are the caller's.
    unsafe {
        let written = std::mem::transmute::<usize, Original>(WRITE.original())(fd, bytes, length);
        if written <= 0 || signals == signals_answered() {
            return written;
        }
        finish(fd, &[iovec { iov_base: bytes.cast_mut(), iov_len: length }], written as usize)
    }
}

unsafe extern "C" fn writev(fd: c_int, parts: *const iovec, count: c_int) -> isize {
    type Original = unsafe extern "C" fn(c_int, *const iovec, c_int) -> isize;
    let signals = signals_answered();
    // SAFETY: as above. The kernel has accepted `parts` if it wrote something.
    unsafe {
        let written = std::mem::transmute::<usize, Original>(WRITEV.original())(fd, parts, count);
        if written <= 0 || signals == signals_answered() {
            return written;
        }
        finish(fd, std::slice::from_raw_parts(parts, count as usize), written as usize)
    }
}

/// Writes what comes after the first `written` bytes, until a write falls short by itself.
#[cold]
fn finish(fd: c_int, parts: &[iovec], mut written: usize) -> isize {
    let mut end = 0;
    for part in parts {
        end += part.iov_len;
        while written < end {
            let (signals, left) = (signals_answered(), end - written);
            let rest = part.iov_base.wrapping_byte_add(part.iov_len - left);
            // SAFETY: the kernel checks the address. The plain call could lead back to the hook.
            let more =
                super::keeping_errno(|| unsafe { libc::syscall(libc::SYS_write, fd, rest, left) });
            written += more.max(0) as usize;
            if more <= 0 || (written < end && signals == signals_answered()) {
                return written as isize;
            }
        }
    }
    written as isize
}
