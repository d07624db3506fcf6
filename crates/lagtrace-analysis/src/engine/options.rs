//! What an analysis can be asked for.

use lagtrace_format::{Names, Phase};

use super::observer::{Activity, Slice};
use crate::{MILLISECOND, is_among};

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
    /// The indexes of the loops that count in the routes and the timeline, if not all do.
    pub only_loops: Option<Vec<usize>>,
    /// Also makes each loop's [tracks](crate::Tracks) and the [heat maps](crate::HeatMaps), of these.
    /// It is for [`Analyzer::finish`](crate::Analyzer::finish) only.
    pub timeline: Option<Subjects>,
    /// The names to read into, which may [rename](Names::renaming) sites.
    pub names: Names,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threshold: DEFAULT_THRESHOLD,
            from: 0,
            to: None,
            now: None,
            only_loops: None,
            timeline: None,
            names: Names::default(),
        }
    }
}

impl Options {
    pub(super) fn wants_loop(&self, index: usize) -> bool {
        self.only_loops.as_ref().is_none_or(|indexes| indexes.contains(&index))
    }
}

/// Which slices of time are of interest.
#[derive(Clone, Debug, Default)]
pub struct Subjects {
    /// Only those of these phases, if there are any.
    pub phases: Vec<Phase>,
    /// Of work and requests, only those of [these routes](crate::Profile::retain_routes), if there
    /// are any.
    pub routes: Vec<String>,
}

impl Subjects {
    pub(crate) fn include(&self, slice: &Slice, names: &Names) -> bool {
        let route = match slice.activity {
            Activity::Callback { work, .. }
            | Activity::Resumed { work, .. }
            | Activity::Job { work, .. } => names[work].route.as_deref(),
            Activity::Request { end, .. } => Some(&*names[end.route]),
            _ => return self.include_phase(slice.phase),
        };
        self.include_phase(slice.phase) && self.include_route(route)
    }

    pub(super) fn include_phase(&self, phase: Phase) -> bool {
        self.phases.is_empty() || self.phases.contains(&phase)
    }

    pub(super) fn include_route(&self, route: Option<&str>) -> bool {
        self.routes.is_empty() || route.is_some_and(|name| is_among(name, &self.routes))
    }
}
