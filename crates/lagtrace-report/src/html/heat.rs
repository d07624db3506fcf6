//! Counts durations by when they happened and how long they were.

use lagtrace_analysis::{Activity, Slice};
use lagtrace_format::Ready;
use serde::Serialize;

const COLUMNS: usize = 120;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HeatMaps {
    start: u64,
    column_width: u64,
    /// Row 0 is below this, and each row after it reaches twice as far.
    first_row: u64,
    /// Each is a list of columns.
    callbacks: Vec<Vec<u64>>,
    lateness: Vec<Vec<u64>>,
    turns: Vec<Vec<u64>>,
}

impl HeatMaps {
    pub fn new(start: u64, end: u64, threshold: u64) -> Self {
        // About a microsecond, and such that no row lies on both sides of the threshold.
        let first_row = (threshold >> (threshold / 500).checked_ilog2().unwrap_or(0)).max(500);
        let empty = || vec![Vec::new(); COLUMNS];
        let column_width = end.saturating_sub(start) / COLUMNS as u64 + 1;
        Self {
            start,
            column_width,
            first_row,
            callbacks: empty(),
            lateness: empty(),
            turns: empty(),
        }
    }

    #[inline]
    pub fn add(&mut self, slice: &Slice) {
        if slice.end < self.start {
            return;
        }
        let column = || (slice.start.saturating_sub(self.start) / self.column_width) as usize;
        let row = |time: u64| (time / self.first_row).checked_ilog2().map_or(0, |log| log + 1);
        let duration = slice.end.saturating_sub(slice.start);
        match slice.activity {
            Activity::Turn => count(&mut self.turns, column(), row(duration)),
            Activity::Callback { ready, .. } => {
                let column = column();
                count(&mut self.callbacks, column, row(duration));
                if let Some(late) = lateness(slice.start, ready) {
                    count(&mut self.lateness, column, row(late));
                }
            }
            Activity::Resumed { ready, .. } => {
                if let Some(late) = lateness(slice.start, ready) {
                    count(&mut self.lateness, column(), row(late));
                }
            }
            _ => {}
        }
    }
}

/// How long a callback that started at `start` had been ready, if that is known.
#[inline]
pub fn lateness(start: u64, ready: Ready) -> Option<u64> {
    match ready {
        Ready::Unknown => None,
        Ready::Since(time) | Ready::Timer { deadline: time, .. } => {
            Some(start.saturating_sub(time))
        }
    }
}

#[inline]
fn count(columns: &mut [Vec<u64>], column: usize, row: u32) {
    let row = row as usize;
    let column = &mut columns[column.min(COLUMNS - 1)];
    if column.len() <= row {
        column.resize(row + 1, 0);
    }
    column[row] += 1;
}
