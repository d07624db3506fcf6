//! Keeps count of the lines that filled a loop's heap.

use lagtrace_format::SiteId;
use rustc_hash::FxHashMap;

use super::shares::largest_first;

const MAX_LISTED: usize = 3;
/// A line is listed if it has at least one part in this many of all bytes.
const SMALLEST_SHARE: u64 = 10;

/// The bytes that outlived a collection, by the line that allocated them.
#[derive(Default)]
pub struct Allocations(FxHashMap<SiteId, u64>);

impl Allocations {
    pub fn add(&mut self, line: SiteId, bytes: u64) {
        let sum = self.0.entry(line).or_default();
        *sum = sum.saturating_add(bytes);
    }

    pub fn largest(&self) -> Vec<(SiteId, u64)> {
        let total = self.0.values().copied().fold(0, u64::saturating_add);
        let mut lines = largest_first(self.0.iter().map(|(&line, &bytes)| (line, bytes)));
        lines.retain(|&(_, bytes)| bytes >= total / SMALLEST_SHARE);
        lines.truncate(MAX_LISTED);
        lines
    }
}
