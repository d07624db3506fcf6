//! What `run`, `record` and `attach` share: a new trace, its size cap, and the summary at its end.

mod earlier;
mod live;
mod stall_log;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use anstream::AutoStream;
use anyhow::Context;
use lagtrace_analysis::{Keeper, NameKeeper};
use lagtrace_format::{Error, Folder};
use lagtrace_report::terminal::{DIM, paint, summary};
use lagtrace_report::text::printable;
use lagtrace_report::unrecorded::missing_program;

use crate::output::complain;
use crate::{traces, units};

const NOTHING_RECORDED: &str = "nothing was recorded: no Node process started, \
     and no program that uses lagtrace-tokio or lagtrace-loop. To record another Tokio program, \
     build it without `strip` and run it directly, as in `lagtrace record -- target/release/server`, \
     or call `lagtrace_tokio::start()` in it";
/// No recorder writes faster, which says how long the size cap can go without a look.
const MAX_BYTES_PER_MILLISECOND: u64 = 100_000;
const TIDY_INTERVAL_MS: (u64, u64) = (50, 2_000);

#[derive(clap::Args)]
pub struct RecordingArgs {
    /// Where to keep the trace. An earlier trace there is replaced, or moved aside if it was cut off [default: a new name in this folder]
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    /// Print no summary at the end
    #[arg(short, long)]
    quiet: bool,
    /// Beyond this size, drop the oldest detail and keep its histograms and worst stalls
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = units::trace_size)]
    max_size: u64,
    /// Add to the trace at -o, so that it spans crashes, restarts and reboots
    #[arg(long, requires = "output", help_heading = "Services")]
    append: bool,
    #[command(flatten)]
    live: live::LiveArgs,
}

impl RecordingArgs {
    #[cfg(target_os = "linux")]
    pub fn is_quiet(&self) -> bool {
        self.quiet
    }
}

pub struct Recording {
    folder: Folder,
    /// The trace's path as the user knows it.
    name: PathBuf,
    quiet: bool,
    supervision: File,
    /// Whether it holds earlier runs.
    is_shared: bool,
    keeper: Background,
    follower: Option<Background>,
}

/// A thread that works beside the recording.
struct Background(Sender<()>, JoinHandle<()>);

impl Background {
    /// `work` ends when its channel is closed.
    fn start(
        name: &str,
        work: impl FnOnce(&Receiver<()>) + Send + 'static,
    ) -> std::io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        Ok(Self(stop, lagtrace_recorder::spawn_without_signals(name, move || work(&stopped))?))
    }

    fn stop(self) {
        drop(self.0);
        let _ = self.1.join();
    }
}

impl Recording {
    /// Creates the trace, so that a bad path or address fails before the program runs.
    pub fn start(args: RecordingArgs) -> anyhow::Result<Self> {
        let outlets = args.live.open()?;
        let (name, folder) = open_trace(&args).context("cannot write the trace")?;
        let supervision = folder.supervise()?;
        let is_shared = !folder.is_empty()?;
        let [kept, followed] = [folder.clone(), folder.clone()];
        let keeper = Background::start("lagtrace-cap", move |stopped| {
            if !args.quiet {
                // The summary needs the time zone, and finding it takes a tenth of a short run.
                jiff::tz::TimeZone::system();
            }
            keep_cap(kept, stopped);
        })?;
        let follower = outlets.map(|outlets| {
            Background::start("lagtrace-live", move |stopped| outlets.feed(&followed, stopped))
        });
        let follower = follower.transpose()?;
        Ok(Self { folder, name, quiet: args.quiet, supervision, is_shared, keeper, follower })
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// Removes the trace of a program that never started.
    pub fn discard(self) {
        let is_shared = self.is_shared;
        let (folder, _) = self.stop_keeping();
        if !is_shared {
            folder.remove();
        }
    }

    /// Prints the summary. `was_asked_to_stop` says that a loop with no end of its own in the trace
    /// was stopped on purpose, as by Ctrl-C, and not cut off.
    pub fn finish(self, was_asked_to_stop: bool) {
        let quiet = self.quiet;
        if was_asked_to_stop {
            // Without the mark, as on a full disk, the trace merely counts as cut off.
            let _ = self.folder.mark_ended();
        }
        let (folder, name) = self.stop_keeping();
        let name = name.to_string_lossy();
        match folder.is_empty() {
            Err(_) => return complain(&format!("the trace {name} was removed during the run")),
            Ok(true) if !folder.caveats().is_empty() => {
                return folder.caveats().iter().for_each(|caveat| complain(caveat));
            }
            Ok(true) if folder.unrecorded().is_empty() => return complain(NOTHING_RECORDED),
            Ok(true) => {
                let profile = traces::whole(vec![folder]).analyse().ok();
                return profile.iter().filter_map(missing_program).for_each(|why| complain(&why));
            }
            Ok(_) if quiet && folder.ran_out_of_room() => {
                return complain(&format!("the recording ended early: no room to write {name}"));
            }
            Ok(_) if quiet => return,
            Ok(_) => {}
        }
        match traces::whole(vec![folder]).analyse() {
            Ok(profile) => {
                let next = format!("Next: lagtrace flamegraph {} -o flame.svg", printable(&name));
                let text = format!("\n{}{}\n", summary::render(&profile), paint(DIM, next));
                print_in_one_write(&text);
            }
            Err(error) => complain(&format!("{error:#}")),
        }
    }

    fn stop_keeping(self) -> (Folder, PathBuf) {
        self.keeper.stop();
        // Before Linux 5.9, the process that listens for signals keeps a copy of the file.
        let _ = self.supervision.unlock();
        // Now that the trace is no longer live, its last moments can be read.
        self.follower.into_iter().for_each(Background::stop);
        self.folder.close_to_guests();
        (self.folder, self.name)
    }
}

/// Standard error has no buffer, and taking the colours out cuts a text into many pieces.
fn print_in_one_write(text: &str) {
    let mut stderr = std::io::stderr();
    let mut styled = AutoStream::new(Vec::new(), AutoStream::choice(&stderr));
    let _ = styled.write_all(text.as_bytes()).and_then(|()| stderr.write_all(&styled.into_inner()));
}

fn open_trace(args: &RecordingArgs) -> anyhow::Result<(PathBuf, Folder)> {
    Ok(match args.output.clone() {
        Some(path) if args.append => (path.clone(), Folder::append(&path, args.max_size)?),
        Some(path) => (path.clone(), earlier::replace(&path, args.max_size)?),
        None => create_with_new_name(args.max_size)?,
    })
}

fn keep_cap(folder: Folder, stopped: &Receiver<()>) {
    let mut room = folder.max_bytes() / 2;
    // Without the names that it keeps, the trace depends on files that may change.
    let mut names = NameKeeper::new(&folder).ok();
    let mut keeper = Keeper::new(folder);
    loop {
        let pause =
            (room / MAX_BYTES_PER_MILLISECOND).clamp(TIDY_INTERVAL_MS.0, TIDY_INTERVAL_MS.1);
        let woken = stopped.recv_timeout(Duration::from_millis(pause));
        let _ = names.as_mut().map(NameKeeper::catch_up_now_and_then);
        // A trace that was deleted, or a disk that is full, is reported when the recording ends.
        room = keeper.tidy(lagtrace_recorder::monotonic()).unwrap_or(u64::MAX);
        if woken != Err(RecvTimeoutError::Timeout) {
            let _ = names.map(NameKeeper::finish);
            return;
        }
    }
}

/// `20270102-114500.lagtrace`, in UTC, with a number if that is taken.
fn create_with_new_name(max_bytes: u64) -> Result<(PathBuf, Folder), Error> {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let stem = now.replace(['-', ':', 'Z'], "").replace('T', "-");
    let mut name = format!("{stem}.lagtrace");
    for attempt in 2.. {
        match Folder::create(Path::new(&name), max_bytes) {
            Err(Error::Io(_, cause)) if cause.kind() == ErrorKind::AlreadyExists => {}
            created => return created.map(|folder| (name.into(), folder)),
        }
        name = format!("{stem}-{attempt}.lagtrace");
    }
    unreachable!("some name is free")
}
