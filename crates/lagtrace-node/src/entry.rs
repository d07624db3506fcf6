//! The recording that a Node under `lagtrace record` belongs to.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{ErrorKind, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use lagtrace_format::{Error, Folder};
use lagtrace_preload::{ASK_FOR_GUESTS, Link, Notice};
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SocketAddrUnix};

/// The program starts unrecorded if lagtrace takes longer to let it in.
const TIME_TO_ADMIT: Duration = Duration::from_secs(1);

/// For each number that `enrol.js` gives, from 1 on.
const OBSTACLES: [&str; 5] = [
    UNKNOWN_NODE,
    "the probe needs Node 20 or later",
    "under Node's permission model the probe needs --allow-addons and --allow-fs-read=*",
    "it may not load addons",
    "its policy would not let the probe load",
];
pub const UNKNOWN_NODE: &str = "this Node does not start in the way that the probe expects";

static ENTRY: OnceLock<Entry> = OnceLock::new();

pub struct Entry {
    link: Link<'static>,
    program: Vec<u8>,
    trace: PathBuf,
    /// The JavaScript that enrols a thread.
    pub script: String,
}

impl Entry {
    /// `None` in a process that was attached to.
    pub fn get() -> Option<&'static Self> {
        ENTRY.get()
    }

    /// `link` is the path through which the preloaded library was found. `None` if the process is
    /// not to be recorded.
    pub fn make(link: &'static [u8]) -> Option<&'static Self> {
        let link = Link::parse(link)?;
        let trace = match std::env::var_os(lagtrace_recorder::OUTPUT_VARIABLE) {
            Some(trace) => PathBuf::from(trace),
            None => {
                let name = [link.stem(), Link::TRACE_ENDING.as_bytes()].concat();
                std::fs::read_link(OsStr::from_bytes(&name)).ok()?
            }
        };
        let line = std::fs::read("/proc/self/cmdline").unwrap_or_else(|_| b"node".to_vec());
        let exists = |word: &[u8]| Path::new(OsStr::from_bytes(word)).exists();
        let program = lagtrace_preload::program(line.split(|&byte| byte == 0), exists).to_vec();

        let preload = format!("{}{}", str::from_utf8(link.probe_folder()).ok()?, crate::PRELOAD);
        let preload: String = preload.chars().flat_map(char::escape_unicode).collect();
        let script = format!("{}('{preload}')", include_str!("../js/enrol.js"));
        let entry = ENTRY.get_or_init(|| Self { link, program, trace, script });
        if entry.trace.as_os_str().is_empty() {
            entry.say_unrecorded("its LAGTRACE_OUTPUT is empty");
            return None;
        }
        Some(entry)
    }

    /// The trace, or why this process cannot write to it.
    pub fn open_trace(&self) -> Result<Folder, String> {
        match Folder::open(&self.trace) {
            Err(Error::Io(_, cause)) if cause.kind() == ErrorKind::PermissionDenied => {
                self.join_as_guest().ok_or("it runs as a user who may not write the trace".into())
            }
            opened => opened.map_err(|error| format!("it cannot open the trace: {error}")),
        }
    }

    /// A lagtrace that runs as root hands the folder for guests to a process of another user.
    fn join_as_guest(&self) -> Option<Folder> {
        let socket = UnixDatagram::unbound().ok()?;
        net::bind(&socket, &SocketAddrUnix::new_unnamed()).ok()?;
        socket
            .connect_addr(&SocketAddr::from_abstract_name(self.link.socket().concat()).ok()?)
            .ok()?;
        socket.set_read_timeout(Some(TIME_TO_ADMIT)).ok()?;
        socket.set_write_timeout(Some(TIME_TO_ADMIT)).ok()?;
        socket.send(&[self.link.password(), ASK_FOR_GUESTS].concat()).ok()?;

        let mut max_bytes = [0; 8];
        let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut enclosed = RecvAncillaryBuffer::new(&mut room);
        let body = &mut [IoSliceMut::new(&mut max_bytes)];
        net::recvmsg(&socket, body, &mut enclosed, RecvFlags::CMSG_CLOEXEC).ok()?;
        let RecvAncillaryMessage::ScmRights(mut files) = enclosed.drain().next()? else {
            return None;
        };
        let guests = File::from(files.next()?);
        Some(Folder::for_guest(&self.trace, u64::from_ne_bytes(max_bytes), guests))
    }

    /// Takes the result of the [`script`](Self::script).
    pub fn enrolled(&self, outcome: i32) {
        if outcome != 0 {
            self.say_unrecorded(OBSTACLES.get(outcome as usize - 1).unwrap_or(&UNKNOWN_NODE));
        }
    }

    /// Has the trace name this thread as unrecorded.
    pub fn say_unrecorded(&self, reason: &str) {
        let pid = std::process::id();
        let (parent, program) = match crate::sys::is_main_thread() {
            true => (std::os::unix::process::parent_id(), self.program.clone()),
            false => (pid, [b"a worker of ", &self.program[..]].concat()),
        };
        Notice { pid, parent, program: &program, reason }.send(self.link);
    }
}
