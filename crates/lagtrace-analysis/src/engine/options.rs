//! What an analysis can be asked for.

use lagtrace_format::Names;

use crate::MILLISECOND;

/// A stall is longer than this, unless [`Options`] say otherwise.
pub const DEFAULT_THRESHOLD: u64 = 50 * MILLISECOND;

/// How to analyse. Moments count from the start of the trace.
pub struct Options {
    /// A stall is longer than this.
    pub threshold: u64,
    /// Leaves out what ended before this moment.
    pub from: u64,
    /// Stops at this moment.
    pub to: Option<u64>,
    /// The time on the monotonic clock. A trace that is still being written is read up to it.
    pub now: Option<u64>,
    /// The names to read into, which may [rename](Names::renaming) sites.
    pub names: Names,
}

impl Default for Options {
    fn default() -> Self {
        Self { threshold: DEFAULT_THRESHOLD, from: 0, to: None, now: None, names: Names::default() }
    }
}
