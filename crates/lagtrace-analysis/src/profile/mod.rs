//! What the analysis finds. Times are nanoseconds; moments count from the start of the trace.

mod buckets;
pub(crate) mod clock_steps;
mod delay;
mod dist;
mod flame;
mod loop_delay;
mod loop_profile;
mod merge;
mod narrow;
mod own_code;
mod paths;
mod requests;
mod routes;
mod rows;
mod stall;
mod thinning;

pub use buckets::Precision;
pub use delay::{Blame, Delay};
pub use dist::Dist;
pub use flame::{Flame, Frame, Weight};
pub(crate) use flame::{FlameNode, Parent};
pub use loop_delay::INSTANT;
pub use loop_profile::{Callback, Job, LoopProfile, Status};
pub(crate) use narrow::is_among;
pub use own_code::{OwnCode, definition, package_at};
pub(crate) use routes::join_delayers;
pub use routes::{MAX_DELAYERS, MAX_SLOWEST, Route, SlowRequest};
pub use rows::{OTHER, UNRECORDED};
pub(crate) use rows::{merge_rows, other_work};
pub use stall::{Cause, Culprit, Stall, is_start_up};

use crate::timeline::HeatMaps;

/// A profile lists this many of the longest stalls. [`LoopProfile::culprits`] counts them all.
pub const MAX_STALLS: usize = 1000;
/// A profile lists this many delays,
pub const MAX_DELAYS: usize = 1000;
/// and at most this many of one victim's site.
pub const MAX_DELAYS_PER_SITE: usize = 5;

/// All that is known of one trace, or of several merged.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// A stall is longer than this.
    pub threshold: u64,
    /// The moment from which it was analysed.
    pub from: u64,
    /// The trace has every event from this moment on. Before it, old segments were dropped and only
    /// their digest is left.
    pub detail_from: u64,
    /// If a range of time begins or ends where only the digest is left, the wider range that its
    /// histograms cover. Its stalls and delays are those of the range itself.
    pub widened: Option<(u64, u64)>,
    /// Files that are too damaged to be used.
    pub unreadable_files: usize,
    /// Sentences on what could not be recorded at all.
    pub caveats: Vec<String>,
    /// The processes that ran unrecorded. Only [`Traces`](crate::Traces) finds them.
    pub coverage: crate::Coverage,
    /// In the order they were found.
    pub loops: Vec<LoopProfile>,
    /// Longest first.
    pub stalls: Vec<Stall>,
    /// Each victim site's worst, longest first.
    pub delays: Vec<Delay>,
    /// Those of all loops together, the one that waited longest for a loop first.
    pub routes: Vec<Route>,
    /// Empty unless a [timeline](crate::Options::timeline) was asked for.
    pub heat: HeatMaps,
    /// The source files. This is no part of a digest.
    pub sources: crate::Sources,
}

impl Profile {
    /// Whether every recording came to its end and nothing of it is lost.
    pub fn is_complete(&self) -> bool {
        let is_whole = |on: &LoopProfile| on.status == Status::Finished && !on.has_lost_events();
        self.unreadable_files == 0 && self.loops.iter().all(is_whole)
    }

    /// Whether events that were, or should have been, recorded are gone.
    pub fn has_lost_events(&self) -> bool {
        self.unreadable_files > 0 || self.loops.iter().any(LoopProfile::has_lost_events)
    }

    /// Events that the recorders had no room for.
    pub fn dropped_events(&self) -> u64 {
        self.loops.iter().map(|on| on.dropped_events).fold(0, u64::saturating_add)
    }

    /// The last moment analysed.
    pub fn end(&self) -> u64 {
        self.loops.iter().map(|on| on.end).max().unwrap_or(0)
    }

    /// All stalls, listed or not.
    pub fn stall_count(&self) -> u64 {
        let culprits = self.loops.iter().flat_map(|on| &on.culprits);
        culprits
            .map(|culprit| culprit.duration.count())
            .fold(0, u64::saturating_add)
            .max(self.stalls.len() as u64)
    }

    /// The stall that did the most to one part of a wait between two moments, if it was one.
    pub fn stall_behind(&self, part: &Blame, from: u64, to: u64) -> Option<&Stall> {
        self.stalls.iter().find(|stall| {
            (stall.loop_index, &stall.culprit) == (part.loop_index, &*part.work)
                && stall.start < to
                && stall.end() > from
        })
    }
}
