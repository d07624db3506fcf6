//! A trace on disk: a manifest and the segment files beside it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::sys::Lock;
use crate::{Error, VERSION, sys};

/// The size cap of a recording that was given none.
pub const DEFAULT_MAX_BYTES: u64 = 256 << 20;

/// A supervisor keeps a trace to fewer files than this.
const MAX_FILES: u64 = 4096;
const MANIFEST: &str = "manifest";
const CAVEATS: &str = "caveats";
pub(crate) const UNRECORDED: &str = "unrecorded";
pub(crate) const EARLIER_RUNS: &str = "earlier-runs";
const ENDED: &str = "ended";
const KEPT: &str = "kept-";
/// A folder inside a trace of root's, for the segments of a process that has given up root. Only
/// those who opened it before can reach it.
const GUESTS: &str = "guests";
/// A supervisor works from outside and may fall behind. Recorders leave it at least this much room.
const SUPERVISOR_SLACK_BYTES: u64 = 64 << 20;

/// One of a loop's streams of events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// Written by the loop's thread alone.
    Main,
    /// Written by those who watch that thread.
    Notes,
    /// Its stacks. Naming their frames takes time, so they are written behind the other lanes.
    Samples,
    /// Its requests, as they end. A reader looks ahead in it for the route of one that is running.
    Requests,
}

impl Lane {
    /// Every lane, in the order of its number.
    pub const ALL: [Self; 4] = [Self::Main, Self::Notes, Self::Samples, Self::Requests];

    fn extension(self) -> &'static str {
        ["events", "notes", "samples", "requests"][self as usize]
    }
}

/// A file that holds a stretch of one lane, and can be read without the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SegmentFile {
    /// The loop's [id](crate::LoopInfo::id).
    pub loop_id: String,
    /// The lane.
    pub lane: Lane,
    /// Counts the lane's segments from 0.
    pub sequence: u64,
}

impl SegmentFile {
    fn name(&self) -> String {
        format!("{}.{:06}.{}", self.loop_id, self.sequence, self.lane.extension())
    }

    fn parse(name: &str) -> Option<Self> {
        let (stem, extension) = name.rsplit_once('.')?;
        let (loop_id, sequence) = stem.split_once('.')?;
        let lane = Lane::ALL.into_iter().find(|lane| lane.extension() == extension)?;
        Some(Self { loop_id: loop_id.to_owned(), lane, sequence: sequence.parse().ok()? })
    }
}

/// The folder that holds a trace.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    max_bytes: u64,
    guests: Option<Arc<File>>,
}

impl Folder {
    /// Makes an empty trace that only its owner can read. The path must not exist.
    pub fn create(path: &Path, max_bytes: u64) -> Result<Self, Error> {
        sys::create_private_folder(path).map_err(Error::at(path))?;
        let manifest = manifest_text(max_bytes);
        sys::create_private_file(&path.join(MANIFEST))
            .and_then(|mut file| file.write_all(manifest.as_bytes()))
            .inspect_err(|_| drop(fs::remove_dir_all(path)))
            .map_err(Error::at(path))?;
        Self::at(path, max_bytes).map(Self::admitting_guests)
    }

    /// Lets a process that starts as root go on recording once it has become another user.
    pub fn admitting_guests(self) -> Self {
        if !sys::is_root() {
            return self;
        }
        // It exists already if another recording is going on.
        let _ = sys::create_shared_folder(&self.path.join(GUESTS));
        Self { guests: File::open(self.path.join(GUESTS)).ok().map(Arc::new), ..self }
    }

    /// The open folder for guests, to be handed to a process of another user.
    pub fn guests(&self) -> Option<&File> {
        self.guests.as_deref()
    }

    /// The trace as a process sees it that has only been handed its [`guests`](Self::guests).
    pub fn for_guest(path: &Path, max_bytes: u64, guests: File) -> Self {
        Self { path: path.to_owned(), max_bytes, guests: Some(Arc::new(guests)) }
    }

    /// Undoes [`admitting_guests`](Self::admitting_guests), unless a guest has come or may yet.
    pub fn close_to_guests(&self) {
        if !self.has_recorder() {
            let _ = fs::remove_dir(self.path.join(GUESTS));
        }
    }

    /// Like [`create`](Self::create), but first removes a finished trace or an empty file or folder.
    pub fn replace(path: &Path, max_bytes: u64) -> Result<Self, Error> {
        let removed = match path.symlink_metadata() {
            Err(_) => Ok(()),
            Ok(found) if found.is_file() && found.len() == 0 => fs::remove_file(path),
            Ok(_) if fs::remove_dir(path).is_ok() => Ok(()),
            Ok(_) if Self::open(path)?.is_live() => return Err(Error::InUse(path.to_owned())),
            Ok(_) => return Self::open(path)?.start_over(max_bytes),
        };
        removed.map_err(Error::at(path))?;
        Self::create(path, max_bytes)
    }

    fn start_over(self, max_bytes: u64) -> Result<Self, Error> {
        self.clear()
            .and_then(|()| fs::write(self.path.join(MANIFEST), manifest_text(max_bytes)))
            .map_err(Error::at(&self.path))?;
        Ok(Self { max_bytes, ..self }.admitting_guests())
    }

    /// Keeps what it holds, and takes away the mark of its end.
    pub(crate) fn reopen(self, max_bytes: u64) -> Result<Self, Error> {
        // Followers read the manifest, so it must not be empty for a moment.
        let manifest = format!("{:\n<64}", manifest_text(max_bytes));
        (File::options().write(true).open(self.path.join(MANIFEST)))
            .and_then(|mut file| file.write_all(manifest.as_bytes()))
            .map_err(Error::at(&self.path))?;
        let _ = fs::remove_file(self.path.join(ENDED));
        Ok(Self { max_bytes, ..self }.admitting_guests())
    }

    /// Moves what was recorded into a new trace. Whatever else is in its folder stays.
    pub fn move_to(&self, path: &Path) -> Result<(), Error> {
        let moved = || {
            sys::create_private_folder(path)?;
            let manifest = self.path.join(MANIFEST);
            fs::copy(&manifest, path.join(MANIFEST))?;
            File::open(path.join(MANIFEST))?.set_modified(manifest.metadata()?.modified()?)?;
            self.recorded_files()?.try_for_each(|file| {
                let target = path.join(file.file_name().unwrap_or_default());
                // The trace may be a mount point.
                fs::rename(&file, &target).or_else(|_| fs::copy(&file, &target).map(drop))
            })
        };
        moved().map_err(Error::at(path))
    }

    /// Removes the trace as far as it can. Whatever else was put into its folder stays.
    pub fn remove(self) {
        if self.clear().is_ok() && fs::remove_file(self.path.join(MANIFEST)).is_ok() {
            self.close_to_guests();
            let _ = fs::remove_dir(&self.path);
        }
    }

    fn clear(&self) -> io::Result<()> {
        self.recorded_files()?.try_for_each(fs::remove_file)
    }

    /// Whether nothing at all was recorded into it.
    pub fn is_empty(&self) -> Result<bool, Error> {
        let mut files = self.recorded_files().map_err(Error::at(&self.path))?;
        let notes = [CAVEATS, UNRECORDED, EARLIER_RUNS, "follows-crash"];
        let notes = notes.map(|name| format!("{KEPT}{name}"));
        Ok(files.all(|path| path.ends_with(ENDED) || notes.iter().any(|name| path.ends_with(name))))
    }

    fn recorded_files(&self) -> io::Result<impl Iterator<Item = PathBuf>> {
        let is_ours = |name: &str| {
            name == ENDED || name.starts_with(KEPT) || SegmentFile::parse(name).is_some()
        };
        let ours =
            self.entries()?.filter(move |file| file.file_name().to_str().is_some_and(is_ours));
        Ok(ours.map(|file| file.path()))
    }

    /// All that this process can see in it. A guest sees only the guests' files.
    fn entries(&self) -> io::Result<impl Iterator<Item = fs::DirEntry>> {
        let guests = self.guests_path().and_then(|path| fs::read_dir(path).ok());
        let own = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && guests.is_some() => None,
            own => Some(own?),
        };
        Ok(own.into_iter().chain(guests).flatten().flatten())
    }

    fn guests_path(&self) -> Option<PathBuf> {
        self.guests
            .as_deref()
            .map(sys::path_through)
            .filter(|path| path.exists())
            .or_else(|| Some(self.path.join(GUESTS)).filter(|path| path.is_dir()))
    }

    /// Opens a trace, finished or not.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let not_a_trace = || Error::NotATrace(path.to_owned());
        path.metadata().map_err(Error::at(path))?;
        let mut manifest = Vec::new();
        open_regular(&path.join(MANIFEST))
            .and_then(|file| file.take(256).read_to_end(&mut manifest))
            .map_err(|cause| match cause.kind() {
                ErrorKind::PermissionDenied => Error::Io(path.to_owned(), cause),
                _ => not_a_trace(),
            })?;
        let manifest = String::from_utf8_lossy(&manifest);
        let value = |key| manifest.lines().find_map(|line| line.strip_prefix(key));
        let version =
            value("lagtrace ").and_then(|digits| digits.parse().ok()).ok_or_else(not_a_trace)?;
        if version > VERSION {
            return Err(Error::NewerVersion(path.to_owned(), version));
        }
        let max_bytes = value("max-bytes ").and_then(|digits| digits.parse().ok());
        Self::at(path, max_bytes.unwrap_or(DEFAULT_MAX_BYTES))
    }

    fn at(path: &Path, max_bytes: u64) -> Result<Self, Error> {
        // The watched program may change its directory.
        let path = std::path::absolute(path).map_err(Error::at(path))?;
        let guests = Some(path.join(GUESTS)).filter(|guests| guests.is_dir());
        let guests = guests.and_then(|guests| File::open(guests).ok()).map(Arc::new);
        Ok(Self { path, max_bytes, guests })
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its size cap.
    pub fn max_bytes(&self) -> u64 {
        self.max_bytes
    }

    /// Where a segment is.
    pub fn path_of(&self, segment: &SegmentFile) -> PathBuf {
        let own = self.path.join(segment.name());
        if own.exists() {
            return own;
        }
        self.guests_path().map_or(own, |guests| guests.join(segment.name()))
    }

    /// Creates the file of a segment, among the guests' if this process has lost its rights.
    pub(crate) fn create_segment(&self, segment: &SegmentFile) -> io::Result<File> {
        match (sys::create_private_file(&self.path.join(segment.name())), &self.guests) {
            (Err(error), Some(guests)) if error.kind() == ErrorKind::PermissionDenied => {
                sys::create_private_file(&sys::path_through(guests).join(segment.name()))
            }
            (created, _) => created,
        }
    }

    /// Its segments, by loop, lane and sequence.
    pub fn segments(&self) -> Result<Vec<SegmentFile>, Error> {
        let entries = self.entries().map_err(Error::at(&self.path))?;
        let mut segments: Vec<_> =
            entries.filter_map(|entry| SegmentFile::parse(entry.file_name().to_str()?)).collect();
        segments.sort();
        Ok(segments)
    }

    /// The disk space that all its files take.
    pub fn bytes(&self) -> u64 {
        self.files().map(|file| disk_bytes(&file)).sum()
    }

    /// Like [`bytes`](Self::bytes), with each file counted as a certain part of the cap at least.
    /// Reading a loop takes memory, however small its files are.
    pub fn load(&self) -> u64 {
        self.files().map(|file| self.load_of(&file)).fold(0, u64::saturating_add)
    }

    pub(crate) fn load_of(&self, file: &fs::Metadata) -> u64 {
        disk_bytes(file).max(self.max_bytes / MAX_FILES)
    }

    fn files(&self) -> impl Iterator<Item = fs::Metadata> {
        let files = self.recorded_files().into_iter().flatten().chain([self.path.join(MANIFEST)]);
        files.filter_map(|path| path.metadata().ok())
    }

    /// When the trace at `path`, of whatever version, was started. `None` if it is no trace.
    pub fn started_at(path: &Path) -> Option<SystemTime> {
        matches!(Self::open(path), Ok(_) | Err(Error::NewerVersion(..))).then_some(())?;
        path.join(MANIFEST).metadata().ok()?.modified().ok()
    }

    /// Stores a file beside the segments, replacing one of that name in one step.
    pub fn keep(&self, name: &str, contents: &[u8]) -> Result<(), Error> {
        let [draft, path] = [".new", ""].map(|end| self.path.join(format!("{KEPT}{name}{end}")));
        let _ = fs::remove_file(&draft);
        sys::create_private_file(&draft)
            .and_then(|mut file| file.write_all(contents))
            .and_then(|()| fs::rename(&draft, &path))
            .map_err(Error::at(&path))
    }

    /// Opens what [`keep`](Self::keep) stored under this name.
    pub fn kept(&self, name: &str) -> Option<File> {
        open_regular(&self.path.join(format!("{KEPT}{name}"))).ok()
    }

    /// Removes the kept files whose names begin with `prefix`.
    pub fn discard_kept(&self, prefix: &str) -> Result<(), Error> {
        let start = format!("kept-{prefix}");
        let entries = fs::read_dir(&self.path).map_err(Error::at(&self.path))?.flatten();
        (entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&start)))
            .try_for_each(|entry| fs::remove_file(entry.path()).map_err(Error::at(&self.path)))
    }

    /// Sentences on what could not be recorded at all. A recorder may append lines to their file.
    pub fn caveats(&self) -> BTreeSet<String> {
        let text = self.kept(CAVEATS).and_then(|file| io::read_to_string(file.take(1 << 16)).ok());
        text.iter().flat_map(|text| text.lines()).map(str::to_owned).collect()
    }

    /// Adds one of the [`caveats`](Self::caveats), before any recorder has started.
    pub fn add_caveat(&self, sentence: &str) -> Result<(), Error> {
        let lines = self.caveats().into_iter().chain([sentence.to_owned()]);
        self.keep(CAVEATS, lines.map(|line| line + "\n").collect::<String>().as_bytes())
    }

    /// Declares that the caller keeps the trace under its cap, for as long as it holds the file.
    pub fn supervise(&self) -> Result<File, Error> {
        // NFS gives an exclusive lock only on a file that is open for writing.
        let manifest = File::options().read(true).write(true).open(self.path.join(MANIFEST));
        let manifest = manifest.map_err(Error::at(&self.path))?;
        // Without locks a live trace looks dead, and could be replaced or dropped under its writers.
        crate::sys::lock(&manifest, Lock::Exclusive).map_err(|cause| {
            let why = format!("its file system does not lock files ({cause})");
            Error::Io(self.path.clone(), io::Error::new(cause.kind(), why))
        })?;
        Ok(manifest)
    }

    /// Whether a supervisor or a recorder still has it open.
    pub fn is_live(&self) -> bool {
        self.is_supervised() || self.has_recorder()
    }

    fn has_recorder(&self) -> bool {
        let segments = self.segments().unwrap_or_default();
        segments.iter().any(|segment| is_locked(&self.path_of(segment)))
    }

    pub(crate) fn is_supervised(&self) -> bool {
        let manifest = self.path.join(MANIFEST);
        // A guest cannot see the manifest, and must not drop what a supervisor is yet to digest.
        is_locked(&manifest) || (self.guests.is_some() && !manifest.exists())
    }

    /// Notes that the recording was ended on purpose, so a loop with no `Finish` was not cut off.
    pub fn mark_ended(&self) -> Result<(), Error> {
        sys::create_private_file(&self.path.join(ENDED)).map(drop).map_err(Error::at(&self.path))
    }

    /// See [`mark_ended`](Self::mark_ended).
    pub fn has_ended(&self) -> bool {
        self.path.join(ENDED).exists()
    }

    /// Drops the oldest segments while the trace is too large. This is the last resort, for when no
    /// supervisor is there to keep a summary of what goes.
    pub fn enforce_cap(&self) {
        let limit = match self.is_supervised() {
            true => self.max_bytes.saturating_add(self.max_bytes.max(SUPERVISOR_SLACK_BYTES)),
            false => self.max_bytes,
        };
        let mut total = self.bytes();
        if total <= limit {
            return;
        }
        for (_, bytes, path) in self.segments_by_age() {
            if total > limit && !is_locked(&path) && fs::remove_file(&path).is_ok() {
                total -= bytes;
            }
        }
    }

    fn segments_by_age(&self) -> Vec<(SystemTime, u64, PathBuf)> {
        let describe = |segment: &SegmentFile| {
            let path = self.path_of(segment);
            let metadata = path.metadata().ok()?;
            Some((metadata.modified().ok()?, disk_bytes(&metadata), path))
        };
        let mut segments: Vec<_> = self.segments().iter().flatten().filter_map(describe).collect();
        segments.sort();
        segments
    }
}

/// Files take whole blocks.
fn disk_bytes(file: &fs::Metadata) -> u64 {
    file.len().next_multiple_of(4096)
}

fn manifest_text(max_bytes: u64) -> String {
    format!("lagtrace {VERSION}\nmax-bytes {max_bytes}\n")
}

/// Opening a named pipe would hang.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    if path.metadata()?.is_file() { File::open(path) } else { Err(ErrorKind::InvalidInput.into()) }
}

/// A writer holds a lock on its file, which the kernel releases however the process ends.
pub(crate) fn is_locked(path: &Path) -> bool {
    open_regular(path).is_ok_and(|file| {
        crate::sys::lock(&file, Lock::TryShared)
            .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    })
}
