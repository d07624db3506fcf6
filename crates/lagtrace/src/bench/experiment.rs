//! What the experiments share.

use lagtrace_analysis::Dist;
use lagtrace_report::export::json::JsonDist;
use serde::{Serialize, Serializer};

use crate::progress::Progress;

/// What an experiment found.
pub trait Findings: Serialize {
    /// One sentence on why the result is what it is.
    const WHY: &'static str;

    /// Blocks of lines: a title, tables and drawings.
    fn blocks(&self) -> Vec<Vec<String>>;
}

pub fn nanoseconds(milliseconds: f64) -> u64 {
    (milliseconds * 1e6).round() as u64
}

/// Each round with each runtime's index, so that the machine's noise falls on all of them alike.
/// A progress bar follows it.
pub fn interleave(
    label: &'static str,
    rounds: u64,
    runtimes: usize,
) -> impl Iterator<Item = (u64, usize)> {
    let progress = Progress::new(label);
    let steps = (0..rounds).flat_map(move |round| (0..runtimes).map(move |index| (round, index)));
    steps.inspect(move |&(round, index)| {
        progress.set((round as f64 + index as f64 / runtimes as f64) / rounds as f64)
    })
}

pub fn serialize_dist<S: Serializer>(dist: &Dist, serializer: S) -> Result<S::Ok, S::Error> {
    JsonDist::from(dist).serialize(serializer)
}
