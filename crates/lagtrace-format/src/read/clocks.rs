//! Puts loops from several boots or time namespaces on one line of time.

use crate::LoopInfo;

/// The monotonic clocks of a trace. The first is the trace's own. Each other one is set against it
/// by the wall clock, which is all that they have in common.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Clocks(Vec<Clock>);

/// An id, and the nanoseconds since 1970 at which that clock showed 0.
type Clock = (u32, i64);

impl Clocks {
    /// The time of the trace when this process's monotonic clock shows `now`.
    pub fn trace_time(&self, now: u64) -> u64 {
        now.saturating_add_signed(self.shift_of(crate::clock_id()))
    }

    /// Learns a loop's clock, and gives its shift.
    pub(crate) fn admit(&mut self, info: &LoopInfo) -> i64 {
        if self.zero_of(info.clock).is_none() {
            self.0.push((info.clock, info.started_unix.wrapping_sub(info.started) as i64));
        }
        self.shift_of(info.clock)
    }

    /// What to add to a time of this clock to get the trace's.
    pub(crate) fn shift_of(&self, clock: u32) -> i64 {
        match (self.zero_of(clock), self.0.first()) {
            (Some(zero), Some(&(_, first))) => zero.saturating_sub(first),
            _ => 0,
        }
    }

    fn zero_of(&self, clock: u32) -> Option<i64> {
        self.0.iter().find(|&&(id, _)| id == clock).map(|&(_, zero)| zero)
    }
}
