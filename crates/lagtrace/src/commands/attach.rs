use std::io::Read;
use std::net::Shutdown;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use libc::{SIGHUP, SIGINT, SIGTERM};

use crate::node::attach::Target;
use crate::output::complain;
use crate::recording::{Recording, RecordingArgs};
use crate::sys::HeldSignals;
use crate::units;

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
    let target = Target::claim(args.pid)?;
    let signals = HeldSignals::hold(&[SIGINT, SIGTERM, SIGHUP]);
    let (end, endings) = mpsc::channel();
    let on_signal = end.clone();
    std::thread::spawn(move || {
        std::iter::repeat_with(|| signals.next())
            .try_for_each(|_| on_signal.send(Ending::Signalled))
    });

    let is_quiet = args.recording.is_quiet();
    let recording = Recording::start(args.recording)?;
    let lifeline = match target.start_probe(recording.folder(), || endings.try_recv().is_ok()) {
        Ok(lifeline) => lifeline,
        Err(error) => {
            recording.discard();
            return Err(error.context(format!("cannot attach to process {}", args.pid)));
        }
    };
    if !is_quiet {
        complain(&format!("recording process {}; Ctrl-C stops", args.pid));
    }
    let mut probe_end = lifeline.try_clone()?;
    std::thread::spawn(move || (probe_end.read(&mut [0]), end.send(Ending::ProbeGone)));

    let ending = endings.recv_timeout(args.duration.map_or(Duration::MAX, Duration::from_nanos));
    let was_stopped = !matches!(ending, Ok(Ending::ProbeGone));
    if was_stopped {
        let _ = lifeline.shutdown(Shutdown::Write);
        let _ = endings.recv_timeout(TIME_TO_LET_GO);
    }
    recording.finish(was_stopped);
    Ok(ExitCode::SUCCESS)
}
