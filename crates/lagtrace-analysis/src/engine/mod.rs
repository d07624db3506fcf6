//! Streams a trace into a profile.
//!
//! A `Sweep` hands each loop's records to its `Tracker`. That cuts the loop's time into
//! pieces, each owned by a node of the `Tree`, and appends them to a `History`. Stalls and blame
//! are then two questions to that history: who held the loop between these two moments?

mod allocations;
mod analyzer;
mod blame;
mod history;
mod ledger;
mod observer;
mod overlay;
mod oversleep;
mod pool;
mod requests;
mod samples;
mod saturation;
mod shares;
mod stall_log;
mod stalls;
mod start_up;
mod sweep;
mod tracker;
mod tree;
mod usage;

use lagtrace_format::Names;
use rustc_hash::FxHashMap;

pub use analyzer::Analyzer;
pub use observer::{Activity, Observer, Slice};
pub use sweep::ROUND;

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

/// What the trackers of all loops share.
struct Context<'a> {
    /// The start of the trace on the monotonic clock.
    origin: u64,
    threshold: u64,
    tree: tree::Tree,
    stalls: stall_log::StallLog,
    registers: Vec<requests::Register>,
    register_of_group: FxHashMap<tracker::Group, usize>,
    routes: requests::Totals,
    observer: Option<&'a mut dyn Observer>,
}
