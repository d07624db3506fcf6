//! Puts the probe where Node can load it and no other user can change it.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use lagtrace_format::Folder;
use lagtrace_node::SCRIPTS;
use lagtrace_preload::{LIBRARY, PROBE};
use rustix::fs::StatVfsMountFlags;

const LIBRARIES: [(&str, &[u8]); 2] = [
    (PROBE, include_bytes!(concat!(env!("OUT_DIR"), "/probe.node"))),
    (LIBRARY, include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"))),
];
const OTHERS_MAY_WRITE: u32 = 0o022;
const STICKY: u32 = 0o1000;

/// The probe's folder. It is never removed, since the program may start a Node long after lagtrace
/// has gone.
pub struct Unpacked {
    folder: String,
    /// systemd leaves a locked folder alone when it clears out old temporary files.
    _locked: File,
}

impl Unpacked {
    pub fn file(&self, name: &str) -> String {
        format!("{}/{name}", self.folder)
    }

    /// Adds the probe for Tokio, which most recordings do without.
    pub fn add_tokio_probe(&self) -> std::io::Result<()> {
        let bytes = include_bytes!(concat!(env!("OUT_DIR"), "/tokio.so"));
        write(Path::new(&self.folder), lagtrace_preload::TOKIO_PROBE, bytes)
    }
}

/// Unpacks the probe in the first place that is safe and that `is_usable`. `unusable` says what is
/// wrong with one that is not.
///
/// The temporary folder comes first, because a child that changes its user must still read the probe.
pub fn unpack(
    trace: &Folder,
    is_usable: impl Fn(&Path) -> bool,
    unusable: &str,
) -> Result<Unpacked> {
    ensure!(lagtrace_node::IS_SUPPORTED, "Node can be recorded only on x86-64 and arm64 Linux");
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let places = [
        Some(std::env::temp_dir()),
        cache,
        std::env::home_dir().map(|home| home.join(".cache")),
        // In a container, the trace's volume may be the only place that can be written.
        trace.path().parent().map(Path::to_owned),
    ];
    let mut reasons = String::new();
    for place in places.into_iter().flatten() {
        match unpack_in(&place, &is_usable) {
            Ok(Some(unpacked)) => return Ok(unpacked),
            Ok(None) => reasons += &format!("; {}: {unusable}", place.display()),
            Err(error) => reasons += &format!("; {}: {error:#}", place.display()),
        }
    }
    bail!("there is no safe place for the probe, so set TMPDIR to a folder of your own{reasons}")
}

fn unpack_in(place: &Path, is_usable: impl Fn(&Path) -> bool) -> Result<Option<Unpacked>> {
    let user = rustix::process::geteuid().as_raw();
    create_folder(place, 0o700)?;
    let place = place.canonicalize()?;
    if !is_usable(&place) {
        return Ok(None);
    }
    for folder in place.ancestors() {
        let found = folder.metadata()?;
        let is_safe = [0, user].contains(&found.uid())
            && (is_closed(&found) || found.mode() & STICKY != 0)
            || is_alone_in_container(user);
        ensure!(is_safe, "another user can write to {}", folder.display());
    }
    ensure!(
        !rustix::fs::statvfs(&place)?.f_flag.contains(StatVfsMountFlags::NOEXEC),
        "it is mounted noexec"
    );

    let scripts = SCRIPTS.map(|(name, text)| (name, text.as_bytes()));
    let files = [&scripts[..], &LIBRARIES].concat();
    let mut version = DefaultHasher::new();
    (env!("LAGTRACE_LIBRARIES_HASH"), scripts).hash(&mut version);
    let mut folder = place;
    for name in [format!("lagtrace-{user}"), format!("probe-{:016x}", version.finish())] {
        folder.push(name);
        create_folder(&folder, 0o755)?;
        let found = folder.symlink_metadata()?;
        ensure!(
            found.is_dir()
                && found.uid() == user
                && (is_closed(&found) || is_alone_in_container(user)),
            "{} is not yours alone",
            folder.display()
        );
    }
    for (name, bytes) in files {
        write(&folder, name, bytes).with_context(|| format!("cannot write {name}"))?;
    }
    let _locked = File::open(&folder)?;
    let _ = _locked.try_lock_shared();
    let folder = folder.to_str().context("its name is not UTF-8")?.to_owned();
    Ok(Some(Unpacked { folder, _locked }))
}

/// Kubernetes opens its volumes to all, in a container where there is nobody else.
fn is_alone_in_container(user: u32) -> bool {
    let root = rustix::fs::statvfs("/");
    let is_ours =
        |process: procfs::process::Process| process.uid().is_ok_and(|owner| owner == user);
    root.is_ok_and(|root| root.f_flag.contains(StatVfsMountFlags::RDONLY))
        && procfs::process::Process::new(1).is_ok_and(is_ours)
        && procfs::process::all_processes().is_ok_and(|all| all.flatten().all(is_ours))
}

fn is_closed(found: &Metadata) -> bool {
    found.mode() & OTHERS_MAY_WRITE == 0
}

pub fn create_folder(path: &Path, mode: u32) -> std::io::Result<()> {
    match DirBuilder::new().mode(mode).create(path) {
        // The umask has no say.
        Ok(()) => fs::set_permissions(path, Permissions::from_mode(mode)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

/// Replaces the file in one step, as another recording may be loading it.
fn write(folder: &Path, name: &str, bytes: &[u8]) -> std::io::Result<()> {
    let path = folder.join(name);
    if fs::read(&path).is_ok_and(|found| found == bytes) {
        return Ok(());
    }
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().set_permissions(Permissions::from_mode(0o644))?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}
