//! What `/proc` tells of a process that is to be attached to.

use std::collections::HashSet;
use std::fs;
use std::io::{ErrorKind, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal};

const DEFAULT_INSPECTOR_PORT: u16 = 9229;

/// A running Node of this user's.
pub struct Process {
    pid: u32,
    folder: PathBuf,
}

/// A listening socket of this network namespace.
pub struct Listener {
    pub address: SocketAddr,
    pub is_own: bool,
}

impl Process {
    /// Refuses anything that the signal which opens Node's inspector could harm.
    pub fn check(pid: u32) -> Result<Self> {
        let process = Self { pid, folder: PathBuf::from(format!("/proc/{pid}")) };
        let user = match process.status("Uid") {
            Some(users) => users.split_whitespace().nth(1).unwrap_or_default().to_owned(),
            None => bail!("there is no process {pid}"),
        };
        ensure!(
            user == rustix::process::geteuid().as_raw().to_string(),
            "process {pid} belongs to another user; run this as that user, with `sudo -u '#{user}'`"
        );
        ensure!(
            process.status("Tgid") == Some(pid.to_string()),
            "{pid} is a thread, not a process"
        );
        let is_node = process.is_node().with_context(|| format!("cannot examine process {pid}"))?;
        let name = process.status("Name").unwrap_or_default();
        ensure!(is_node, "process {pid} ({}) is not Node", name.escape_debug());
        let network = |folder: &Path| fs::read_link(folder.join("ns/net")).ok();
        ensure!(
            network(&process.folder) == network(Path::new("/proc/self")),
            "process {pid} is on another network; run this inside its container"
        );
        Ok(process)
    }

    fn status(&self, key: &str) -> Option<String> {
        let status = fs::read(self.folder.join("status")).ok()?;
        let value = |line: &str| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim().to_owned());
        String::from_utf8_lossy(&status).lines().find_map(value)
    }

    /// Goes by the symbols that it offers to addons, since a program can give itself any name.
    fn is_node(&self) -> std::io::Result<bool> {
        /// They are near the start of the file.
        const BYTES_TO_SEARCH: u64 = 32 << 20;
        let maps = fs::read(self.folder.join("maps"))?;
        let mut start = Vec::new();
        let program = fs::File::open(self.folder.join("exe"))?;
        program.take(BYTES_TO_SEARCH).read_to_end(&mut start)?;
        let has = |bytes: &[u8], text: &[u8]| memchr::memmem::find(bytes, text).is_some();
        Ok(has(&maps, b"/libnode.so") || has(&start, b"\0_ZN4node5StartEiPPc\0"))
    }

    /// Whether it sees the same file at `path` as we do.
    pub fn sees(&self, path: &Path) -> bool {
        let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
        let theirs = self.folder.join("root").join(path.strip_prefix("/").unwrap_or(path));
        identity(&theirs) == identity(path)
    }

    pub fn is_alive(&self) -> bool {
        self.status("State").is_some_and(|state| !state.starts_with('Z'))
    }

    /// Asks Node to open its inspector.
    pub fn open_inspector(&self) -> Result<()> {
        let caught = self.status("SigCgt").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
        ensure!(
            caught.is_some_and(|mask| mask >> (Signal::USR1.as_raw() - 1) & 1 == 1),
            "it does not listen for SIGUSR1, so its inspector cannot be opened"
        );
        let pid = Pid::from_raw(self.pid.try_into()?).context("that is no process id")?;
        Ok(rustix::process::kill_process(pid, Signal::USR1)?)
    }

    /// The port that its options give to the inspector. 0 leaves it to the system.
    pub fn inspector_port(&self) -> u16 {
        let read = |name| {
            String::from_utf8_lossy(&fs::read(self.folder.join(name)).unwrap_or_default())
                .into_owned()
        };
        let (environment, arguments) = (read("environ"), read("cmdline"));
        let options = environment.split('\0').find_map(|it| it.strip_prefix("NODE_OPTIONS="));
        let words: Vec<_> =
            options.unwrap_or_default().split(' ').chain(arguments.split('\0')).collect();
        let port = |(index, word): (usize, &&str)| {
            let (name, value) = match word.split_once('=') {
                None if word.ends_with("-port") => (*word, *words.get(index + 1)?),
                pair => pair?,
            };
            let is_inspector =
                ["--inspect", "--inspect-brk", "--inspect-wait", "--inspect-port", "--debug-port"]
                    .contains(&name);
            value.rsplit(':').next().filter(|_| is_inspector)?.parse().ok()
        };
        words.iter().enumerate().rev().find_map(port).unwrap_or(DEFAULT_INSPECTOR_PORT)
    }

    pub fn listeners(&self) -> Result<Vec<Listener>> {
        let files = fs::read_dir(self.folder.join("fd"))?.flatten();
        let own: HashSet<_> = files.filter_map(|file| fs::read_link(file.path()).ok()).collect();
        let mut listeners = Vec::new();
        for table in ["net/tcp", "net/tcp6"] {
            let text = match fs::read_to_string(self.folder.join(table)) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                text => text?,
            };
            listeners.extend(text.lines().filter_map(|line| {
                let [_, address, _, "0A", _, _, _, _, _, inode, ..] =
                    line.split_whitespace().collect::<Vec<_>>()[..]
                else {
                    return None;
                };
                let is_own = own.contains(Path::new(&format!("socket:[{inode}]")));
                Some(Listener { address: parse_address(address)?, is_own })
            }));
        }
        Ok(listeners)
    }
}

/// The kernel prints an address as hexadecimal words in the machine's byte order.
fn parse_address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let word = |at| Some(u32::from_str_radix(host.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..host.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let host = match bytes.len() {
        4 => IpAddr::from(Ipv4Addr::from(<[u8; 4]>::try_from(bytes).ok()?)),
        _ => IpAddr::from(Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?)),
    };
    Some(SocketAddr::new(host, u16::from_str_radix(port, 16).ok()?))
}
