//! What `/proc` tells of a process that is to be attached to.

use std::io::{self, Read};
use std::net::SocketAddr;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use procfs::net::{TcpNetEntry, TcpState};
use procfs::process::{FDInfo, FDTarget, MMPermissions, MMapPath, Syscall};
use rustix::process::{Pid, Signal};

const DEFAULT_INSPECTOR_PORT: u16 = 9229;
/// Node makes a loop for tracing and one for V8's delayed tasks before its own.
const MAIN_LOOP: usize = 2;
/// Node needs far less CPU time than this to set itself up.
const START_UP_MS: u64 = 300;

/// A running Node of this user's.
pub struct Process {
    proc: procfs::process::Process,
    folder: PathBuf,
    started: u64,
}

/// What a process's options say of its inspector. A new title hides those of its command line.
pub struct InspectorOptions {
    /// 0 leaves it to the system.
    pub port: u16,
    /// Whether it opens at the start.
    pub opens: bool,
    /// Whether its URL is kept from those who ask the port.
    pub is_secret: bool,
}

impl Process {
    /// Refuses anything that the signal which opens Node's inspector could harm.
    pub fn check(pid: u32) -> Result<Self> {
        let found = i32::try_from(pid).ok().and_then(|pid| procfs::process::Process::new(pid).ok());
        let found = found.and_then(|proc| Some((proc.status().ok()?, proc.stat().ok()?, proc)));
        let (status, stat, proc) = found.with_context(|| format!("there is no process {pid}"))?;
        let user = status.euid;
        ensure!(
            user == rustix::process::geteuid().as_raw(),
            "process {pid} belongs to another user; run this as that user, with `sudo -u '#{user}'`"
        );
        ensure!(status.tgid == proc.pid, "{pid} is a thread, not a process");
        let process = Self { proc, folder: format!("/proc/{pid}").into(), started: stat.starttime };
        let is_node = process.is_node().with_context(|| format!("cannot examine process {pid}"))?;
        ensure!(is_node, "process {pid} ({}) is not Node", status.name.escape_debug());
        let network = |folder: &Path| folder.join("ns/net").read_link().ok();
        ensure!(
            network(&process.folder) == network(Path::new("/proc/self")),
            "process {pid} is on another network; run this inside its container"
        );
        Ok(process)
    }

    /// Goes by the symbols that it offers to addons, since a program can give itself any name.
    fn is_node(&self) -> Result<bool> {
        /// They are near the start of the file, unless a tool such as patchelf has moved them.
        const STRETCHES_TO_SEARCH: [u64; 2] = [32 << 20, 256 << 20];
        let is_library = |path: &Path| path.to_string_lossy().contains("/libnode.so");
        let maps = self.proc.maps()?;
        if maps.iter().any(|map| matches!(&map.pathname, MMapPath::Path(path) if is_library(path)))
        {
            return Ok(true);
        }
        let (mut program, mut bytes) = (self.proc.open_relative("exe")?, Vec::new());
        for length in STRETCHES_TO_SEARCH {
            (&mut program).take(length).read_to_end(&mut bytes)?;
            if memchr::memmem::find(&bytes, b"\0_ZN4node5StartEiPPc\0").is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn pid(&self) -> i32 {
        self.proc.pid
    }

    /// No other process has had it.
    pub fn identity(&self) -> String {
        format!("{}-{}", self.proc.pid, self.started)
    }

    /// Whether it sees the same file at `path` as we do.
    pub fn sees(&self, path: &Path) -> bool {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let theirs = self.folder.join("root").join(path.strip_prefix("/").unwrap_or(path));
        identity(&theirs) == identity(path)
    }

    pub fn is_recorded(&self) -> bool {
        crate::node::is_recorded(&self.proc)
    }

    pub fn is_alive(&self) -> bool {
        self.proc.is_alive()
    }

    pub fn is_stopped(&self) -> bool {
        self.proc.stat().is_ok_and(|stat| matches!(stat.state, 'T' | 't'))
    }

    /// Whether Node is known to have set itself up.
    pub fn has_started(&self) -> bool {
        let ticks = self.proc.stat().map_or(0, |stat| stat.utime + stat.stime);
        // A loop takes up its two wake-up files when it first polls.
        ticks * 1000 / procfs::ticks_per_second() > START_UP_MS
            || self.loops().get(MAIN_LOOP).is_some_and(|&poll| self.watched_by(poll).len() >= 2)
    }

    /// Whether it has taken its signals and has nothing to do: it is not stopped, and not in a
    /// native call. `execSync` polls too, on a loop of its own.
    pub fn is_idle(&self) -> bool {
        let threads: Vec<_> = self.proc.tasks().into_iter().flatten().flatten().collect();
        let is_asleep =
            threads.iter().all(|thread| thread.stat().is_ok_and(|stat| stat.state == 'S'));
        let is_in_main_loop = match self.proc.syscall() {
            Ok(Syscall::Blocked { argument_registers: [poll, ..], .. }) => {
                self.loops().get(MAIN_LOOP) == Some(&(poll as i32))
            }
            Ok(_) => false,
            // Reading that takes the right to trace the process.
            Err(_) => {
                threads.iter().all(|thread| thread.children().is_ok_and(|all| all.is_empty()))
            }
        };
        is_asleep
            && is_in_main_loop
            && self.proc.wchan().is_ok_and(|call| call.contains("poll"))
            && self.proc.status().is_ok_and(|status| !has_usr1(status.shdpnd))
    }

    /// Asks Node to open its inspector.
    pub fn open_inspector(&self) -> Result<()> {
        ensure!(
            has_usr1(self.proc.status()?.sigcgt),
            "it does not listen for SIGUSR1, so its inspector cannot be opened"
        );
        let pid = Pid::from_raw(self.proc.pid).context("that is no process id")?;
        Ok(rustix::process::kill_process(pid, Signal::USR1)?)
    }

    /// Node 24 and later name the thread of an open inspector.
    pub fn has_inspector_thread(&self) -> bool {
        let mut threads = self.proc.tasks().into_iter().flatten().flatten();
        threads.any(|thread| thread.stat().is_ok_and(|stat| stat.comm == "InspectorIo"))
    }

    pub fn inspector_options(&self) -> InspectorOptions {
        let variables = self.proc.environ().unwrap_or_default();
        let variable = variables.get(std::ffi::OsStr::new("NODE_OPTIONS"));
        let variable = variable.map(|options| options.to_string_lossy()).unwrap_or_default();
        let arguments = self.proc.cmdline().unwrap_or_default();
        let words: Vec<_> =
            variable.split_whitespace().chain(arguments.iter().map(String::as_str)).collect();

        let mut options =
            InspectorOptions { port: DEFAULT_INSPECTOR_PORT, opens: false, is_secret: false };
        for (index, word) in words.iter().enumerate() {
            let (name, given) = word.split_once('=').unwrap_or((word, ""));
            let value = if given.is_empty() { words.get(index + 1).unwrap_or(&"") } else { given };
            let port = |text: &str| text.rsplit(':').next().and_then(|port| port.parse().ok());
            match name {
                "--inspect" | "--inspect-brk" | "--inspect-wait" => {
                    options.opens = true;
                    options.port = port(given).unwrap_or(options.port);
                }
                "--inspect-port" | "--debug-port" => {
                    options.port = port(value).unwrap_or(options.port)
                }
                "--inspect-publish-uid" => options.is_secret = !value.contains("http"),
                _ => {}
            }
        }
        options
    }

    /// Whether anything in its network listens on the port.
    pub fn is_port_taken(&self, port: u16) -> Result<bool> {
        Ok(self.listeners()?.iter().any(|socket| socket.local_address.port() == port))
    }

    /// Where it listens on loops other than its main one: its inspector, and its workers' servers.
    pub fn side_listeners(&self) -> Result<Vec<SocketAddr>> {
        let loops = self.loops();
        let watched = loops.iter().skip(MAIN_LOOP + 1).flat_map(|&poll| self.watched_by(poll));
        let sockets: Vec<_> = watched
            .filter_map(|file| match self.proc.fd_from_fd(file).ok()?.target {
                FDTarget::Socket(inode) => Some(inode),
                _ => None,
            })
            .collect();
        if sockets.is_empty() {
            return Ok(Vec::new());
        }
        let own = self.listeners()?.into_iter().filter(|socket| sockets.contains(&socket.inode));
        Ok(own.map(|socket| socket.local_address).collect())
    }

    fn listeners(&self) -> Result<Vec<TcpNetEntry>> {
        let mut sockets = self.proc.tcp()?;
        // The kernel may have no IPv6.
        sockets.extend(self.proc.tcp6().unwrap_or_default());
        sockets.retain(|socket| socket.state == TcpState::Listen);
        Ok(sockets)
    }

    /// Its epoll files, in order of their numbers.
    fn loops(&self) -> Vec<i32> {
        let is_poll = |file: &FDInfo| matches!(&file.target, FDTarget::AnonInode(kind) if kind == "[eventpoll]");
        self.proc.fd().into_iter().flatten().flatten().filter(is_poll).map(|file| file.fd).collect()
    }

    fn watched_by(&self, poll: i32) -> Vec<i32> {
        let details = self.proc.open_relative(format!("fdinfo/{poll}")).ok();
        let details = details.and_then(|file| io::read_to_string(file).ok()).unwrap_or_default();
        let file = |line: &str| line.strip_prefix("tfd:")?.split_whitespace().next()?.parse().ok();
        details.lines().filter_map(file).collect()
    }

    /// Offers `accept` each UUID that has an allocation to itself in the process's memory, as the
    /// inspector's has.
    pub fn find_uuid<T>(&self, accept: impl Fn(&str) -> Option<T>) -> Option<T> {
        const SHAPE: &[u8] = b"xxxxxxxx-xxxx-4xxx-xxxx-xxxxxxxxxxxx\0";
        const STEP: usize = 1 << 20;
        let fits = |bytes: &&[u8]| {
            let fits = |(byte, shape): (&u8, &u8)| {
                byte == shape || *shape == b'x' && byte.is_ascii_hexdigit()
            };
            bytes.iter().zip(SHAPE).all(fits)
        };
        let (memory, mut buffer) = (self.proc.mem().ok()?, vec![0; STEP + SHAPE.len()]);
        let mut maps = self.proc.maps().ok()?.0;
        maps.retain(|map| map.perms.contains(MMPermissions::WRITE));
        maps.sort_by_key(|map| map.pathname != MMapPath::Heap);
        for start in maps.iter().flat_map(|map| (map.address.0..map.address.1).step_by(STEP)) {
            let length = memory.read_at(&mut buffer, start).unwrap_or(0);
            let mut ids = buffer[..length].windows(SHAPE.len()).step_by(8).filter(fits);
            if let Some(found) =
                ids.find_map(|id| accept(str::from_utf8(&id[..SHAPE.len() - 1]).ok()?))
            {
                return Some(found);
            }
        }
        None
    }
}

fn has_usr1(signals: u64) -> bool {
    signals >> (Signal::USR1.as_raw() - 1) & 1 == 1
}
