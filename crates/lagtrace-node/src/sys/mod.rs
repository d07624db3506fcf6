//! All that touches Node's memory or is called by Node.
//!
//! A hook runs inside the user's program. It leaves `errno` as it found it, always calls what it
//! replaced, and reaches the rest of the probe through [`with_probe`](crate::session::with_probe),
//! which stops panics.

#![allow(unsafe_code)]

pub mod code_events;
mod exports;
mod got;
mod imports;
pub mod napi;
pub mod phases;
pub mod poll;
pub mod pool;
pub mod signal;
pub mod uv;
pub mod v8;
mod writes;

use std::io::Read;
use std::os::fd::AsRawFd;

/// Runs `act` without letting it change `errno`.
#[inline]
fn keeping_errno<T>(act: impl FnOnce() -> T) -> T {
    // SAFETY: the C library gives each thread its own `errno`, valid for the thread's life.
    unsafe {
        let errno = libc::__errno_location();
        let before = *errno;
        let result = act();
        *errno = before;
        result
    }
}

/// Reads memory that may not be mapped. A pipe does the checking, because some sandboxes kill a
/// process that calls `process_vm_readv`.
fn peek<const BYTES: usize>(address: usize) -> Option<[u8; BYTES]> {
    let (mut reader, writer) = std::io::pipe().ok()?;
    // SAFETY: the kernel checks the address.
    let written = unsafe { libc::write(writer.as_raw_fd(), address as *const _, BYTES) };
    let mut bytes = [0; BYTES];
    (written == BYTES as isize && reader.read_exact(&mut bytes).is_ok()).then_some(bytes)
}

fn peek_word(address: usize) -> Option<usize> {
    peek(address).map(usize::from_ne_bytes)
}

/// Whether this is the process's first thread.
pub fn is_main_thread() -> bool {
    // SAFETY: neither call has a precondition.
    unsafe { libc::gettid() == libc::getpid() }
}
