use std::io::Read;
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::Context;
use lagtrace_format::Folder;
use libc::{SIGHUP, SIGINT, SIGTERM};

use crate::node::inspector::Inspector;
use crate::node::process::Process;
use crate::node::unpack::unpack;
use crate::recording::{Recording, RecordingArgs};
use crate::sys::HeldSignals;
use crate::{complain, units};

/// How long a loop that is held up gets to come round and take the probe's hooks out.
const TIME_TO_LET_GO: Duration = Duration::from_millis(500);

/// Record a Node process that is already running
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace attach 4312
  lagtrace attach --duration 30s -o slow.lagtrace 4312")]
pub struct Args {
    #[command(flatten)]
    recording: RecordingArgs,
    /// Stop after this long [default: at Ctrl-C, or when the process ends]
    #[arg(long, value_name = "D", value_parser = units::duration)]
    duration: Option<u64>,
    /// The process's id
    pid: u32,
}

enum Ending {
    Signalled,
    ProbeGone,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let process = Process::check(args.pid)?;
    // From here on, Ctrl-C must not leave the inspector open.
    let signals = HeldSignals::hold(&[SIGINT, SIGTERM, SIGHUP]);
    let (end, endings) = mpsc::channel();
    let on_signal = end.clone();
    std::thread::spawn(move || {
        std::iter::repeat_with(|| signals.next())
            .try_for_each(|_| on_signal.send(Ending::Signalled))
    });

    let is_quiet = args.recording.is_quiet();
    let recording = Recording::start(args.recording)?;
    let leash = match start_probe(&process, recording.folder(), &endings) {
        Ok(leash) => leash,
        Err(error) => {
            recording.discard();
            return Err(error.context(format!("cannot attach to process {}", args.pid)));
        }
    };
    if !is_quiet {
        complain(&format!("recording process {}; Ctrl-C stops", args.pid));
    }
    let mut probe_end = leash.try_clone()?;
    std::thread::spawn(move || (probe_end.read(&mut [0]), end.send(Ending::ProbeGone)));

    let ending = endings.recv_timeout(args.duration.map_or(Duration::MAX, Duration::from_nanos));
    let was_stopped = !matches!(ending, Ok(Ending::ProbeGone));
    if was_stopped {
        let _ = leash.shutdown(Shutdown::Write);
        let _ = endings.recv_timeout(TIME_TO_LET_GO);
    }
    recording.finish(was_stopped);
    Ok(ExitCode::SUCCESS)
}

/// Returns the leash: the probe records for as long as this socket is open, so it stops even if
/// lagtrace is killed.
fn start_probe(
    process: &Process,
    trace: &Folder,
    endings: &Receiver<Ending>,
) -> anyhow::Result<UnixStream> {
    let probe = unpack(|folder| process.sees(folder))?;
    anyhow::ensure!(
        process.sees(trace.path()),
        "it cannot see {}; choose another place with -o",
        trace.path().display()
    );
    let name = format!("lagtrace-{}-{}", std::process::id(), lagtrace_recorder::monotonic());
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
    listener.set_nonblocking(true)?;
    let mut inspector = Inspector::open(process, || endings.try_recv().is_ok())?;
    inspector.start_probe(&probe.script(lagtrace_node::LOADER), trace.path(), &name)?;
    Ok(listener.accept().context("the probe did not call back")?.0)
}
