//! Writes a line of JSON for each stall, soon after it.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use lagtrace_analysis::{MILLISECOND, Profile, Stall, is_launcher};
use lagtrace_report::export::json::stall_line;

use crate::output::complain;

/// This many lines may come at once, and then this many a second.
const BURST: f64 = 20.0;
const LINES_PER_SECOND: f64 = 2.0;
/// A stall this long is logged while it goes on, and is exempt from the rate limit.
const HANG: u64 = 1_000 * MILLISECOND;
/// The lines that wait for a slow reader.
const BACKLOG: usize = 64;
/// At the end, that reader gets this long to take them.
const TIME_TO_DRAIN: Duration = Duration::from_millis(500);

pub struct StallLog {
    lines: SyncSender<String>,
    /// Is closed when the writer has ended.
    written: Receiver<()>,
    /// In nanoseconds since 1970. Older loops are those of an earlier run.
    began: u64,
    /// The lines that may be written now, and when that was worked out.
    allowance: (f64, Instant),
    /// The longest stall that has been left out, and how many others were.
    left_out: Option<(u64, String)>,
    others_left_out: u64,
    /// The loop and start of each hang that has been logged and goes on.
    hangs: Vec<(String, u64)>,
}

impl StallLog {
    /// A path that cannot be written fails here, before the program runs.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let mut output =
            Output::open(path).with_context(|| format!("cannot write {}", path.display()))?;
        let (lines, waiting) = mpsc::sync_channel::<String>(BACKLOG);
        let (ends, written) = mpsc::channel();
        lagtrace_recorder::spawn_without_signals("lagtrace-log", move || {
            let (_ends, mut has_complained) = (ends, false);
            for line in waiting {
                if let Err(error) = output.write(&line)
                    && !std::mem::replace(&mut has_complained, true)
                {
                    complain(&format!("cannot write the stall log: {error}"));
                }
            }
        })?;
        let began = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64);
        let allowance = (BURST, Instant::now());
        Ok(Self {
            lines,
            written,
            began,
            allowance,
            left_out: None,
            others_left_out: 0,
            hangs: Vec::new(),
        })
    }

    /// Takes the stalls that have ended since the last call, and those that go on.
    pub fn add(&mut self, ended: &[Stall], ongoing: &[Stall], profile: &Profile) {
        let earned = self.allowance.1.elapsed().as_secs_f64() * LINES_PER_SECOND;
        self.allowance = ((self.allowance.0 + earned).min(BURST), Instant::now());

        let key =
            |stall: &Stall| Some((profile.loops.get(stall.loop_index)?.info.id(), stall.start));
        let hangs = || ongoing.iter().filter(|stall| stall.duration >= HANG);
        let known = std::mem::replace(&mut self.hangs, hangs().filter_map(key).collect());
        let new_hangs = hangs().filter(|hang| key(hang).is_some_and(|key| !known.contains(&key)));
        let is_wanted = |stall: &&Stall| {
            let on = profile.loops.get(stall.loop_index);
            on.is_some_and(|on| on.info.started_unix >= self.began && !is_launcher(on))
        };
        let mut stalls = Vec::from_iter(ended.iter().chain(new_hangs).filter(is_wanted));

        stalls.sort_by_key(|stall| Reverse(stall.duration));
        let exempt = stalls.iter().take_while(|stall| stall.duration >= HANG).count();
        let allowed = (self.allowance.0 as usize).max(exempt.min(BURST as usize)).min(stalls.len());
        for stall in stalls.split_off(allowed) {
            self.leave_out(stall.duration, || stall_line(stall, profile));
        }
        stalls.sort_by_key(|stall| stall.start);
        stalls.iter().for_each(|stall| self.send(stall.duration, stall_line(stall, profile)));
        if self.allowance.0 >= 1.0 {
            self.send_left_out();
        }
    }

    fn leave_out(&mut self, duration: u64, line: impl FnOnce() -> String) {
        self.others_left_out += u64::from(self.left_out.is_some());
        if self.left_out.as_ref().is_none_or(|&(longest, _)| duration > longest) {
            self.left_out = Some((duration, line()));
        }
    }

    fn send_left_out(&mut self) {
        if let Some((duration, line)) = self.left_out.take() {
            self.send(duration, line);
        }
    }

    /// Each line tells how many stalls have got none since the one before.
    fn send(&mut self, duration: u64, line: String) {
        self.allowance.0 = (self.allowance.0 - 1.0).max(0.0);
        let fields = line.strip_suffix('}').unwrap_or(&line);
        match self.lines.try_send(format!("{fields},\"suppressed\":{}}}\n", self.others_left_out)) {
            Ok(()) => self.others_left_out = 0,
            Err(_) => self.leave_out(duration, || line),
        }
    }

    pub fn finish(mut self) {
        self.send_left_out();
        drop(self.lines);
        let _ = self.written.recv_timeout(TIME_TO_DRAIN);
    }
}

enum Output {
    /// It is opened for each line, so it can be rotated.
    File(PathBuf),
    /// Opening it waits for a reader.
    Pipe(PathBuf, Option<File>),
    /// Under systemd or in a container, these cannot be opened by name.
    Inherited(File),
}

impl Output {
    fn open(path: &Path) -> io::Result<Self> {
        let inherited =
            |stream: &dyn AsFd| Ok(Self::Inherited(stream.as_fd().try_clone_to_owned()?.into()));
        match path.to_str() {
            Some("-" | "/dev/stdout") => inherited(&io::stdout()),
            Some("/dev/stderr") => inherited(&io::stderr()),
            _ if path.metadata().is_ok_and(|found| found.file_type().is_fifo()) => {
                Ok(Self::Pipe(path.to_owned(), None))
            }
            _ => append_to(path).and_then(|_| std::path::absolute(path)).map(Self::File),
        }
    }

    fn write(&mut self, line: &str) -> io::Result<()> {
        match self {
            Self::File(path) => append_to(path)?.write_all(line.as_bytes()),
            Self::Pipe(path, open) => {
                let mut pipe = open.take().map_or_else(|| append_to(path), Ok)?;
                pipe.write_all(line.as_bytes()).map(|()| *open = Some(pipe))
            }
            Self::Inherited(stream) => stream.write_all(line.as_bytes()),
        }
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}
