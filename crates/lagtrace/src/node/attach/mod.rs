//! Starts the probe in a Node that is already running.
//!
//! The way in is Node's inspector, and whoever reaches its port can run code in the process. So the
//! [`handshake`] that opens and closes it runs in a process of its own, which sees it through
//! whatever becomes of `attach`.

pub mod handshake;
mod inspector;
mod process;

use std::io::{BufRead, BufReader, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use lagtrace_format::Folder;

use super::unpack::unpack;
use process::Process;

/// An attachment that has just ended gets this long to let go.
const TIME_TO_LET_GO: Duration = Duration::from_secs(1);
/// A Node inside a native call opens its inspector, and answers it, only when the call is over.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(20);

/// A Node that no other lagtrace records, or will while this exists.
pub struct Target {
    process: Process,
    /// A name can be bound once, and is free again however its holders end.
    claim: UnixDatagram,
}

impl Target {
    pub fn claim(pid: u32) -> Result<Self> {
        let process = Process::check(pid)?;
        let name =
            SocketAddr::from_abstract_name(format!("lagtrace-attach-{}", process.identity()))?;
        let began = Instant::now();
        loop {
            let obstacle = match UnixDatagram::bind_addr(&name) {
                _ if process.is_recorded() => "is being recorded already",
                Ok(claim) => return Ok(Self { process, claim }),
                Err(error) if error.kind() == ErrorKind::AddrInUse => {
                    "is being attached to by another lagtrace, which waits for it to answer"
                }
                Err(error) => return Err(error.into()),
            };
            ensure!(began.elapsed() < TIME_TO_LET_GO, "process {pid} {obstacle}");
            std::thread::sleep(PAUSE);
        }
    }

    /// Returns the lifeline: the probe records for as long as this socket is open, so it stops even
    /// if lagtrace is killed.
    pub fn start_probe(&self, trace: &Folder, give_up: impl Fn() -> bool) -> Result<UnixStream> {
        ensure!(
            self.process.sees(trace.path()),
            "it cannot see {}; choose another place with -o",
            trace.path().display()
        );
        let probe = unpack(trace, |folder| self.process.sees(folder), "the process cannot see it")?;
        let name = format!("lagtrace-{}-{}", std::process::id(), lagtrace_recorder::monotonic());
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        listener.set_nonblocking(true)?;

        let mut handshake = Command::new("/proc/self/exe")
            .arg0(handshake::NAME)
            .args([self.process.pid().to_string(), std::process::id().to_string()])
            .args([&probe.file(lagtrace_node::LOADER), &name])
            .arg(trace.path())
            .current_dir("/")
            .stdin(OwnedFd::from(self.claim.try_clone()?))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start a process")?;
        let (tell, told) = mpsc::channel();
        std::thread::spawn(move || {
            let lines = handshake.stdout.take().map(|output| BufReader::new(output).lines());
            let _ = tell.send(lines.and_then(|mut lines| lines.next()?.ok()));
            handshake.wait()
        });

        let began = Instant::now();
        let answer = loop {
            match told.recv_timeout(PAUSE) {
                Err(RecvTimeoutError::Timeout) if began.elapsed() < PATIENCE && !give_up() => {}
                Err(_) => bail!(
                    "it has not answered, and may be stopped or in a native call. If its inspector \
                     opens later, it will be closed at once"
                ),
                Ok(answer) => break answer.context("the handshake was killed")?,
            }
        };
        ensure!(answer.is_empty(), answer);
        Ok(listener.accept().context("the probe did not call back")?.0)
    }
}
