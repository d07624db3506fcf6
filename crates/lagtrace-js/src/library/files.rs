//! The file system calls that take more than one line. They run on the loop's thread or the pool's.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::UNIX_EPOCH;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;

pub const COPYFILE_EXCL: u32 = 1;

/// The program can use only what it opened, so a wrong number never reaches the trace's descriptors.
fn open_files() -> MutexGuard<'static, BTreeMap<i32, Arc<File>>> {
    static OPEN: Mutex<BTreeMap<i32, Arc<File>>> = Mutex::new(BTreeMap::new());
    OPEN.lock().expect("nothing panics while it holds the table")
}

pub fn file(fd: i32) -> io::Result<Arc<File>> {
    if let Some(file) = open_files().get(&fd) {
        return Ok(file.clone());
    }
    let standard = match fd {
        0 => io::stdin().as_fd().try_clone_to_owned(),
        1 => io::stdout().as_fd().try_clone_to_owned(),
        2 => io::stderr().as_fd().try_clone_to_owned(),
        _ => Err(Errno::BADF.into()),
    };
    Ok(Arc::new(standard?.into()))
}

pub fn open(path: &str, flags: u32, mode: u32) -> io::Result<i32> {
    let flags = OFlags::from_bits_retain(flags) | OFlags::CLOEXEC;
    let opened = rustix::io::retry_on_intr(|| {
        rustix::fs::open(path, flags, Mode::from_raw_mode(mode as _))
    })?;
    let fd = opened.as_raw_fd();
    open_files().insert(fd, Arc::new(opened.into()));
    Ok(fd)
}

pub fn close(fd: i32) -> io::Result<()> {
    let closed = open_files().remove(&fd);
    closed.map(drop).ok_or(Errno::BADF.into())
}

/// The stack sampler's signal can interrupt a call on a pipe or a terminal.
fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

pub fn read(fd: i32, length: usize, position: Option<u64>) -> io::Result<Vec<u8>> {
    let file = file(fd)?;
    let mut bytes = vec![0; length];
    let count = uninterrupted(|| match position {
        Some(position) => file.read_at(&mut bytes, position),
        None => (&*file).read(&mut bytes),
    })?;
    bytes.truncate(count);
    Ok(bytes)
}

/// Writes everything, as a call that a signal cuts short would lose the rest of a `writeSync`.
pub fn write(fd: i32, bytes: &[u8], position: Option<u64>) -> io::Result<usize> {
    let file = file(fd)?;
    match position {
        Some(position) => file.write_all_at(bytes, position)?,
        None => (&*file).write_all(bytes)?,
    }
    Ok(bytes.len())
}

/// In the order of `js/internal/fs/stats.js`.
pub fn facts(file: Metadata) -> Vec<f64> {
    let ms = |seconds: i64, nanos: i64| seconds as f64 * 1e3 + nanos as f64 / 1e6;
    let changed = ms(file.ctime(), file.ctime_nsec());
    let born = file.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let ids = [
        file.dev(),
        file.mode().into(),
        file.nlink(),
        file.uid().into(),
        file.gid().into(),
        file.rdev(),
    ];
    let sizes = [file.blksize(), file.ino(), file.size(), file.blocks()];
    let times = [
        ms(file.atime(), file.atime_nsec()),
        ms(file.mtime(), file.mtime_nsec()),
        changed,
        born.map_or(changed, |age| age.as_secs_f64() * 1e3),
    ];
    ids.into_iter().chain(sizes).map(|number| number as f64).chain(times).collect()
}

/// Each name in a folder with the type bits of its mode, sorted.
pub fn entries(path: &str) -> io::Result<Vec<(String, libc::mode_t)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let type_bits = match entry.file_type()? {
            kind if kind.is_file() => libc::S_IFREG,
            kind if kind.is_dir() => libc::S_IFDIR,
            _ => entry.metadata().map_or(0, |facts| facts.mode() as libc::mode_t & libc::S_IFMT),
        };
        entries.push((entry.file_name().to_string_lossy().into_owned(), type_bits));
    }
    entries.sort();
    Ok(entries)
}

pub fn copy(from: &str, to: &str, mode: u32) -> io::Result<()> {
    let source = fs::metadata(from)?;
    if source.is_dir() {
        return Err(Errno::ISDIR.into());
    }
    if mode & COPYFILE_EXCL != 0 {
        File::create_new(to)?;
    }
    // Copying a file onto itself would empty it.
    let is_same = fs::metadata(to)
        .is_ok_and(|target| (target.dev(), target.ino()) == (source.dev(), source.ino()));
    if is_same { Ok(()) } else { fs::copy(from, to).map(drop) }
}

/// Makes a private folder, with the `X`s at the end of `template` replaced by random characters.
pub fn make_temporary_folder(template: &str) -> io::Result<String> {
    let prefix = template.strip_suffix("XXXXXX").ok_or(Errno::INVAL)?;
    loop {
        let path: String = prefix.chars().chain((0..6).map(|_| fastrand::alphanumeric())).collect();
        match DirBuilder::new().mode(0o700).create(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            result => return result.map(|()| path),
        }
    }
}

pub fn set_times(path: &str, accessed: f64, modified: f64) -> io::Result<()> {
    let time = |seconds: f64| {
        let micros = (seconds * 1e6).round() as i64;
        Timespec {
            tv_sec: micros.div_euclid(1_000_000),
            tv_nsec: micros.rem_euclid(1_000_000) * 1000,
        }
    };
    let times = Timestamps { last_access: time(accessed), last_modification: time(modified) };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::empty())?)
}
