//! Sees libuv's writes: when a reply really leaves, and which request asks something of a backend.
//!
//! Node says that a reply is finished only in a later tick, after whatever else the callback does.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::Once;

use lagtrace_stacks::{Redirect, Redirected};
use libc::iovec;

use crate::current::with_probe;

/// libuv's signal handler writes this much to a pipe, and may have interrupted the probe itself.
const SIGNAL_MESSAGE_BYTES: usize = 16;

static WRITE: Redirect = Redirect::new(c"write");
static WRITEV: Redirect = Redirect::new(c"writev");

thread_local! {
    /// libuv writes in a forked child from its very first handler on, and V8's heap is not mapped there.
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
}

/// While the result exists, the probe hears of each write before it is made.
pub fn watch() -> Option<[Redirected; 2]> {
    static FORKS: Once = Once::new();
    extern "C" fn before() {
        IS_FORKING.set(true);
    }
    extern "C" fn in_parent() {
        IS_FORKING.set(false);
    }
    // SAFETY: the handlers only set a flag, and this library is never unloaded.
    FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), None) });
    let libuv = crate::sys::libuv()?;
    // SAFETY: each hook has the signature of the function that it replaces.
    unsafe {
        Some([
            WRITE.to(libuv, write as *const () as usize)?,
            WRITEV.to(libuv, writev as *const () as usize)?,
        ])
    }
}

#[inline]
fn report(fd: c_int, first_part: impl FnOnce() -> iovec) {
    if IS_FORKING.get() {
        return;
    }
    with_probe(|probe| {
        probe.requests.watching().inspect(|requests| {
            requests.writes(fd, || {
                let iovec { iov_base, iov_len } = first_part();
                lagtrace_stacks::memory::bytes(iov_base as usize)
                    .filter(|bytes| bytes.len() <= iov_len)
            })
        });
    });
}

fn is_socket(fd: c_int) -> bool {
    // SAFETY: zeros are a valid `stat`, and the pointer is to it.
    unsafe {
        let mut file: libc::stat = std::mem::zeroed();
        libc::fstat(fd, &mut file) == 0 && file.st_mode & libc::S_IFMT == libc::S_IFSOCK
    }
}

unsafe extern "C" fn write(fd: c_int, bytes: *const c_void, length: usize) -> isize {
    type Original = unsafe extern "C" fn(c_int, *const c_void, usize) -> isize;
    if length != SIGNAL_MESSAGE_BYTES || is_socket(fd) {
        report(fd, || iovec { iov_base: bytes.cast_mut(), iov_len: length });
    }
    // SAFETY: it is the function that this one replaced, and the arguments are the caller's.
    unsafe { std::mem::transmute::<usize, Original>(WRITE.original())(fd, bytes, length) }
}

unsafe extern "C" fn writev(fd: c_int, parts: *const iovec, count: c_int) -> isize {
    type Original = unsafe extern "C" fn(c_int, *const iovec, c_int) -> isize;
    if count > 0 {
        // SAFETY: the caller passes that many parts.
        report(fd, || unsafe { *parts });
    }
    // SAFETY: as in `write`.
    unsafe { std::mem::transmute::<usize, Original>(WRITEV.original())(fd, parts, count) }
}
