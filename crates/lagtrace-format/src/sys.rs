//! All that depends on the operating system.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

pub use platform::clock_id;
pub(crate) use platform::{
    allocate, file_identity, file_size_limit, is_root, keep_blocks_in_place, path_through, prefault,
};

/// What to do to the lock on a file. The standard library has this only since Rust 1.89.
#[derive(Clone, Copy)]
pub(crate) enum Lock {
    Exclusive,
    /// Fails with `WouldBlock` if somebody holds it exclusively.
    TryShared,
    Release,
}

#[cfg(unix)]
#[allow(unsafe_code)]
pub(crate) fn lock(file: &File, how: Lock) -> io::Result<()> {
    let operation = match how {
        Lock::Exclusive => libc::LOCK_EX,
        Lock::TryShared => libc::LOCK_SH | libc::LOCK_NB,
        Lock::Release => libc::LOCK_UN,
    };
    // SAFETY: the call takes no pointer.
    match unsafe { libc::flock(std::os::fd::AsRawFd::as_raw_fd(file), operation) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Nothing records here, so no trace is live.
#[cfg(not(unix))]
pub(crate) fn lock(_: &File, _: Lock) -> io::Result<()> {
    Ok(())
}

/// Creates a new file that only its owner can read.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create_new(true).open(path)
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let builder = &mut DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    builder.create(path)
}

/// Creates a folder in which every user who can reach it may create files.
pub(crate) fn create_shared_folder(path: &Path) -> io::Result<()> {
    create_private_folder(path)?;
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o1777))?;
    Ok(())
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod platform {
    use std::fs::File;
    use std::hash::BuildHasher;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;
    use std::path::PathBuf;
    use std::sync::LazyLock;

    /// Names this process's monotonic clock. It is 0 if the system does not tell.
    pub fn clock_id() -> u32 {
        static ID: LazyLock<u32> = LazyLock::new(|| {
            let Ok(boot) = std::fs::read("/proc/sys/kernel/random/boot_id") else { return 0 };
            let offsets = std::fs::read("/proc/self/timens_offsets").unwrap_or_default();
            (rustc_hash::FxBuildHasher.hash_one((boot, offsets)) as u32).max(1)
        });
        *ID
    }

    pub fn is_root() -> bool {
        // SAFETY: the call has no precondition.
        unsafe { libc::geteuid() == 0 }
    }

    /// A path to an open folder that needs no right to the folders above it.
    pub fn path_through(folder: &File) -> PathBuf {
        format!("/proc/self/fd/{}", folder.as_raw_fd()).into()
    }

    /// Has btrfs overwrite an empty file's future blocks. It would otherwise copy each one that
    /// changes, and need room for the copy. Other file systems refuse, or do so anyway.
    pub fn keep_blocks_in_place(file: &File) {
        const BTRFS: u64 = 0x9123_683e;
        const NO_COPY_ON_WRITE: libc::c_int = 0x0080_0000;
        // SAFETY: zeros are a valid `statfs`, and both pointers are to live values of the right type.
        unsafe {
            let mut system: libc::statfs = std::mem::zeroed();
            if libc::fstatfs(file.as_raw_fd(), &mut system) == 0 && system.f_type as u64 == BTRFS {
                libc::ioctl(file.as_raw_fd(), libc::FS_IOC_SETFLAGS, &NO_COPY_ON_WRITE);
            }
        }
    }

    /// Reserves disk blocks. Zeros alone reserve none where they are compressed away.
    pub fn allocate(file: &File, offset: usize, length: usize) -> io::Result<()> {
        // SAFETY: the call takes no pointer.
        if unsafe { libc::fallocate(file.as_raw_fd(), 0, offset as _, length as _) } == 0 {
            return Ok(());
        }
        let error = io::Error::last_os_error();
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Err(error),
            // The zeros that follow are all that such a file system offers.
            _ => Ok(()),
        }
    }

    pub fn file_identity(file: &std::fs::Metadata) -> Option<[u64; 4]> {
        Some([file.ino(), file.size(), file.ctime() as u64, file.ctime_nsec() as u64])
    }

    /// Writing past this limit would end the watched program with `SIGXFSZ`.
    pub fn file_size_limit() -> usize {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the pointer is to a live `rlimit`, which a failed call leaves as it is.
        unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
        usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX)
    }

    /// One call in place of a fault for each page. Older kernels refuse, and take the faults.
    pub fn prefault(map: &memmap2::MmapMut, offset: usize, length: usize) {
        let _ = map.advise_range(memmap2::Advice::PopulateWrite, offset, length);
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::fs::File;

    /// Names this process's monotonic clock. It is 0 if the system does not tell.
    pub fn clock_id() -> u32 {
        0
    }

    pub fn is_root() -> bool {
        false
    }

    pub fn path_through(_: &File) -> std::path::PathBuf {
        std::path::PathBuf::new()
    }

    pub fn keep_blocks_in_place(_: &File) {}

    pub fn allocate(_: &File, _: usize, _: usize) -> std::io::Result<()> {
        Ok(())
    }

    pub fn file_identity(_: &std::fs::Metadata) -> Option<[u64; 4]> {
        None
    }

    pub fn file_size_limit() -> usize {
        usize::MAX
    }

    pub fn prefault(_: &memmap2::MmapMut, _: usize, _: usize) {}
}
