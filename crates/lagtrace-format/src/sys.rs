//! All that depends on the operating system.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

pub(crate) use platform::{file_identity, file_size_limit, prefault};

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

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod platform {
    use std::os::unix::fs::MetadataExt;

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
    pub fn file_identity(_: &std::fs::Metadata) -> Option<[u64; 4]> {
        None
    }

    pub fn file_size_limit() -> usize {
        usize::MAX
    }

    pub fn prefault(_: &memmap2::MmapMut, _: usize, _: usize) {}
}
