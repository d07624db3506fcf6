//! Keeps the trace's list of processes that run JavaScript unrecorded.
//!
//! The preloaded library and the probe send notice of those that they know of. The others, such as a
//! Node that a static program starts with an empty environment, show only in the tree of processes.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use lagtrace_format::{Folder, Unrecorded};
use lagtrace_preload::{ASK_FOR_GUESTS, Engine, Link, Notice, OWN_ENVIRONMENT, VARIABLE};
use procfs::process::{Process, StatFlags};
use rustix::net::{
    self, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketAddrAny,
};

use super::is_recorded;

/// The tree is searched this many times in as long as the command has run, within these pauses.
const SEARCHES_PER_AGE: u32 = 50;
const PAUSES: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(500));
/// A Node that was told to load the probe gets this long to start recording.
const TIME_TO_START: Duration = Duration::from_secs(10);
/// With these Node only starts other Nodes, and loads no script.
const LAUNCHING_OPTIONS: [&str; 3] = ["--run", "--watch", "--test"];
const UNEXPLAINED: &str = "the probe did not start in it, as happens in a static or setuid Node";
/// Further programs are counted together.
const MAX_LISTED: usize = 100;
const MAX_REMEMBERED: usize = 256;

/// Watches until it is dropped.
pub struct Lookout {
    socket: UnixDatagram,
    is_over: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Lookout {
    /// `link` is the path of the recording's [`Link`].
    pub fn start(link: PathBuf, trace: Folder) -> io::Result<Self> {
        let parsed = Link::parse(link.as_os_str().as_bytes()).ok_or(io::ErrorKind::InvalidInput)?;
        let address = SocketAddr::from_abstract_name(parsed.socket().concat())?;
        let socket = UnixDatagram::bind_addr(&address)?;
        let is_over = Arc::new(AtomicBool::new(false));
        let mut watch = Watch {
            socket: socket.try_clone()?,
            password: parsed.password().to_vec(),
            list: trace.unrecorded(),
            named: VecDeque::new(),
            seen: HashMap::new(),
            trace,
        };
        let stop = Arc::clone(&is_over);
        let thread = lagtrace_recorder::spawn_without_signals("lagtrace-lookout", move || {
            watch.run(&stop);
        })?;
        Ok(Self { socket, is_over, thread: Some(thread) })
    }
}

impl Drop for Lookout {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
        // The notices that wait are still read, and later ones go straight to the trace.
        let _ = self.socket.shutdown(std::net::Shutdown::Read);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// What is known of a process that runs JavaScript.
#[derive(Clone, Copy)]
enum Seen {
    Since(Instant),
    /// It is on the list, but may only be waiting for a debugger.
    Overdue,
    Settled,
}

struct Watch {
    socket: UnixDatagram,
    password: Vec<u8>,
    trace: Folder,
    list: Vec<Unrecorded>,
    /// The latest processes on the list, since one may be told of twice.
    named: VecDeque<u32>,
    /// By process id and starting time.
    seen: HashMap<(i32, u64), Seen>,
}

impl Watch {
    fn run(&mut self, is_over: &AtomicBool) {
        let started = Instant::now();
        let mut next_search = started + PAUSES.0;
        let mut message = [0; Notice::MAX_BYTES];
        loop {
            let wait = next_search.saturating_duration_since(Instant::now());
            let _ = self.socket.set_read_timeout(Some(wait.max(Duration::from_millis(1))));
            match net::recvfrom(&self.socket, &mut message, RecvFlags::empty()) {
                Ok((length, _, sender)) if length > 0 => {
                    match (message[..length].strip_prefix(&self.password[..]), sender) {
                        (Some(ASK_FOR_GUESTS), Some(sender)) => self.admit(&sender),
                        (Some(line), _) => self.take_notice(line),
                        (None, _) => {}
                    }
                }
                _ if is_over.load(Ordering::Relaxed) => return,
                _ => {}
            }
            if Instant::now() >= next_search {
                self.search();
                let pause = (started.elapsed() / SEARCHES_PER_AGE).clamp(PAUSES.0, PAUSES.1);
                next_search = Instant::now() + pause;
            }
        }
    }

    /// Lets a process of another user record after all. Without the folder, it will send a notice.
    fn admit(&self, guest: &SocketAddrAny) {
        let files = Vec::from_iter(self.trace.guests().map(AsFd::as_fd));
        let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut enclosed = SendAncillaryBuffer::new(&mut room);
        enclosed.push(SendAncillaryMessage::ScmRights(&files));
        let max_bytes = self.trace.max_bytes().to_ne_bytes();
        let body = [io::IoSlice::new(&max_bytes)];
        let _ = net::sendmsg_addr(&self.socket, guest, &body, &mut enclosed, SendFlags::DONTWAIT);
    }

    fn take_notice(&mut self, line: &[u8]) {
        let Some(mut process) = Unrecorded::parse(String::from_utf8_lossy(line).trim_end()) else {
            return;
        };
        let parent = process.ancestors.first().copied().unwrap_or(0);
        process.ancestors = recorded_from(parent as i32);
        self.add(process);
    }

    fn add(&mut self, mut process: Unrecorded) {
        match process.pid {
            Some(pid) if self.named.contains(&pid) => return,
            Some(pid) => self.named.push_front(pid),
            None => {}
        }
        self.named.truncate(MAX_REMEMBERED);
        if self.list.len() >= MAX_LISTED {
            process.program = "other programs".into();
            process.ancestors.truncate(usize::from(self.list.len() < 2 * MAX_LISTED));
        }
        let is_twin = |other: &&mut Unrecorded| {
            (&other.program, &other.reason, &other.ancestors)
                == (&process.program, &process.reason, &process.ancestors)
        };
        match self.list.iter_mut().find(is_twin) {
            Some(twin) => twin.count += 1,
            None => self.list.push(process),
        }
        // A trace that was deleted, or a disk that is full, is reported when the recording ends.
        let _ = self.trace.keep_unrecorded(&self.list);
    }

    fn search(&mut self) {
        let earlier = std::mem::take(&mut self.seen);
        let mut left = Process::myself().map_or(Vec::new(), |own| children(&own));
        while let Some(process) = left.pop() {
            left.extend(children(&process));
            let (Ok(stat), Ok(words)) = (process.stat(), process.cmdline()) else { continue };
            let executable = process.exe().unwrap_or_else(|_| words.iter().take(1).collect());
            let Some(engine) = Engine::named(executable.as_os_str().as_bytes()) else { continue };
            let is_fork = stat.flags().is_ok_and(|flags| flags.contains(StatFlags::PF_FORKNOEXEC));
            if is_fork || words.is_empty() {
                continue;
            }
            let key = (stat.pid, stat.starttime);
            // At first sight it may be in the middle of `exec`.
            let seen = match earlier.get(&key) {
                None => Seen::Since(Instant::now()),
                Some(&Seen::Since(since)) => self.judge(&process, engine, &words, since),
                Some(Seen::Overdue) if is_recorded(&process) => self.withdraw(stat.pid as u32),
                Some(&seen) => seen,
            };
            self.seen.insert(key, seen);
        }
    }

    fn judge(
        &mut self,
        process: &Process,
        engine: Engine,
        words: &[String],
        since: Instant,
    ) -> Seen {
        let options = || words.iter().skip(1).take_while(|word| word.starts_with('-'));
        let only_launches =
            options().any(|word| LAUNCHING_OPTIONS.iter().any(|name| word.starts_with(name)));
        if is_recorded(process) {
            return Seen::Settled;
        }
        let reason = match (engine, process.environ()) {
            (Engine::Other(reason), _) => reason,
            (_, Err(procfs::ProcError::PermissionDenied(_))) => "it belongs to another user",
            (_, Ok(variables))
                if !has_link(variables.get(VARIABLE.as_ref() as &std::ffi::OsStr)) =>
            {
                OWN_ENVIRONMENT
            }
            _ if only_launches => return Seen::Settled,
            (_, Ok(_)) if since.elapsed() > TIME_TO_START => UNEXPLAINED,
            _ => return Seen::Since(since),
        };
        let folder = process.cwd().unwrap_or_default();
        let exists = |word: &[u8]| folder.join(std::ffi::OsStr::from_bytes(word)).exists();
        let program = lagtrace_preload::program(words.iter().map(String::as_bytes), exists);
        let program = String::from_utf8_lossy(program).into_owned();
        let ancestors = recorded_from(process.stat().map_or(0, |stat| stat.ppid));
        // `posix_spawn` gives notice of a child before it has an id.
        let is_told = |other: &Unrecorded| {
            other.pid.is_none() && other.program == program && other.ancestors == ancestors
        };
        if !self.list.iter().any(is_told) {
            let pid = Some(process.pid as u32);
            self.add(Unrecorded { count: 1, pid, ancestors, program, reason: reason.into() });
        }
        if reason == UNEXPLAINED { Seen::Overdue } else { Seen::Settled }
    }

    fn withdraw(&mut self, pid: u32) -> Seen {
        self.list.retain(|other| {
            (other.pid, other.count, &*other.reason) != (Some(pid), 1, UNEXPLAINED)
        });
        let _ = self.trace.keep_unrecorded(&self.list);
        Seen::Settled
    }
}

fn has_link(libraries: Option<&std::ffi::OsString>) -> bool {
    let libraries = libraries.map_or(&[][..], |libraries| libraries.as_bytes());
    lagtrace_preload::libraries_in(libraries).any(|path| Link::parse(path).is_some())
}

fn children(process: &Process) -> Vec<Process> {
    let threads = process.tasks().into_iter().flatten().flatten();
    let pids = threads.flat_map(|thread| thread.children().unwrap_or_default());
    pids.filter_map(|pid| Process::new(pid as i32).ok()).collect()
}

/// The recorded processes among this one and its ancestors, as far up as lagtrace.
fn recorded_from(mut pid: i32) -> Vec<u32> {
    let mut recorded = Vec::new();
    while pid as u32 != std::process::id() {
        // It has ended already, and the analysis can tell whether it was recorded.
        let Ok(process) = Process::new(pid) else {
            recorded.extend((pid > 1).then_some(pid as u32));
            break;
        };
        if is_recorded(&process) {
            recorded.push(pid as u32);
        }
        pid = process.stat().map_or(0, |stat| stat.ppid);
    }
    recorded
}
