//! Reads this process's memory through the kernel, so that a wrong address is an error and
//! another thread's writes are no data race.
#![allow(unsafe_code)]

use std::ops::Range;

/// Fills `buffer` from `address`, up to the first unmapped page. Returns the bytes read.
///
/// May be called from a signal handler.
pub(super) fn read(address: u64, buffer: &mut [u8]) -> usize {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: the kernel writes only to `buffer`, and checks the other range itself.
    let count = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    usize::try_from(count).unwrap_or(0)
}

pub(super) fn read_array<const N: usize>(address: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (read(address, &mut bytes) == N).then_some(bytes)
}

/// Copies `range`, up to the first unmapped page.
pub(super) fn copy(range: Range<u64>) -> Vec<u8> {
    let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
    let count = read(range.start, &mut bytes);
    bytes.truncate(count);
    bytes
}
