//! Several runs of a program in one trace, and how each of them ended.
//!
//! The file of earlier runs has a line for each stretch of runs that ended alike: the time in
//! nanoseconds since 1970 at which the next run began, and `ended` or `cut-off`.

use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use crate::folder::EARLIER_RUNS;
use crate::{Error, Folder, LoopInfo};

/// The loops of older ones have long been digested.
const MAX_STRETCHES: usize = 1000;
const MAX_FILE_BYTES: u64 = 64 << 10;

/// Which of a trace's runs were [ended](Folder::mark_ended) on purpose.
pub struct Endings {
    earlier: Vec<(u64, bool)>,
    last: bool,
}

impl Endings {
    /// Whether the run that a loop belongs to was.
    pub fn was_ended(&self, info: &LoopInfo) -> bool {
        let run = self.earlier.iter().find(|&&(until, _)| info.started_unix < until);
        run.map_or(self.last, |&(_, ended)| ended)
    }
}

impl Folder {
    /// Opens the trace at `path` for one more run, or creates it.
    pub fn append(path: &Path, max_bytes: u64) -> Result<Self, Error> {
        let Ok(trace) = Self::open(path) else { return Self::replace(path, max_bytes) };
        if trace.is_supervised() {
            return Err(Error::InUse(path.to_owned()));
        }
        let (mut runs, has_ended) = (trace.earlier_runs(), trace.has_ended());
        if runs.last().is_some_and(|&(_, ended)| ended == has_ended) {
            runs.pop();
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64);
        runs.push((now, has_ended));
        let line =
            |&(until, ended)| format!("{until} {}\n", if ended { "ended" } else { "cut-off" });
        let lines: String =
            runs[runs.len().saturating_sub(MAX_STRETCHES)..].iter().map(line).collect();
        trace.keep(EARLIER_RUNS, lines.as_bytes())?;
        trace.reopen(max_bytes)
    }

    /// How each of its runs ended.
    pub fn endings(&self) -> Endings {
        Endings { earlier: self.earlier_runs(), last: self.has_ended() }
    }

    fn earlier_runs(&self) -> Vec<(u64, bool)> {
        let file = self.kept(EARLIER_RUNS);
        let text = file.and_then(|file| io::read_to_string(file.take(MAX_FILE_BYTES)).ok());
        let run = |line: &str| {
            let (until, ending) = line.split_once(' ')?;
            Some((until.parse().ok()?, ending == "ended"))
        };
        text.unwrap_or_default().lines().filter_map(run).collect()
    }
}
