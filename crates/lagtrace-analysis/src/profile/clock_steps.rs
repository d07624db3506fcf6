//! The steps of the wall clock that a loop has seen.

use super::LoopProfile;
use crate::MILLISECOND;

/// A loop remembers this many steps of the wall clock.
const MAX_STEPS: usize = 1_000;
/// Two readings of the wall clock that differ by less show no step.
pub const TOLERANCE: u64 = 20 * MILLISECOND;

impl LoopProfile {
    /// The nanoseconds since 1970 at a moment of this loop. `None` if it has no wall clock.
    pub fn wall_time(&self, moment: u64) -> Option<u64> {
        let step = self.clock_steps.iter().rfind(|&&(at, _)| at <= moment);
        let (at, time) = step.copied().unwrap_or((self.start, self.info.started_unix));
        (time > 0).then(|| time.saturating_add(moment).saturating_sub(at))
    }

    /// Takes note of what the wall clock showed at a moment.
    pub(crate) fn read_clock(&mut self, moment: u64, time: u64) {
        let has_stepped =
            self.wall_time(moment).is_some_and(|expected| expected.abs_diff(time) > TOLERANCE);
        if has_stepped && self.clock_steps.len() < MAX_STEPS {
            let place = self.clock_steps.partition_point(|&(at, _)| at <= moment);
            self.clock_steps.insert(place, (moment, time));
        }
    }
}
