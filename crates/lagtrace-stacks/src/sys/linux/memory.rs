//! Has the kernel copy from an address that may be wrong.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

/// Some system call filters kill a process that calls `process_vm_readv`, so under any filter the
/// file is used. Otherwise the call is faster, and also works for a process with capabilities.
static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    // SAFETY: the call only reads a setting.
    let is_filtered = unsafe { libc::prctl(libc::PR_GET_SECCOMP) } > 0;
    is_filtered.then(|| File::open("/proc/self/mem").ok()).flatten()
});

/// Fails if the system does not let a process read itself.
pub(crate) fn check_memory() -> io::Result<()> {
    match read_memory(&raw const FILE as usize, &mut [0]) {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub(crate) fn read_memory(address: usize, buffer: &mut [u8]) -> usize {
    if let Some(file) = &*FILE {
        return file.read_at(buffer, address as u64).unwrap_or(0);
    }
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: the kernel writes only to `buffer`, and checks the other range itself.
    let count = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    usize::try_from(count).unwrap_or(0)
}
