//! Turns readings of a thread's CPU time into the time that a callback spent off the CPU.

use super::stalls::BYSTANDER;
use crate::MILLISECOND;

/// Shorter waits for a CPU cannot be placed reliably.
const MIN_DESCHEDULED: u64 = MILLISECOND;

/// Running totals.
#[derive(Clone, Copy)]
struct Reading {
    /// Busy time less CPU time.
    off_cpu: i64,
    runnable: u64,
}

#[derive(Default)]
pub struct Usage {
    last: Option<Reading>,
    /// The last reading before the current state, once there has been one in it.
    before_state: Option<Reading>,
}

impl Usage {
    /// Gives the time off the CPU since the reading before, if there was one, and the time spent
    /// waiting for a CPU. The first can be a little below 0, since waiting takes some CPU time too.
    pub fn read(&mut self, busy: u64, cpu: u64, runnable: u64) -> Option<(i64, u64)> {
        let off_cpu = (busy as i64).saturating_sub_unsigned(cpu);
        let runnable = runnable.max(self.last.map_or(0, |last| last.runnable));
        let before = self.last.replace(Reading { off_cpu, runnable })?;
        self.before_state.get_or_insert(before);
        Some((off_cpu.saturating_sub(before.off_cpu), runnable - before.runnable))
    }

    #[inline]
    pub fn was_read_in_state(&self) -> bool {
        self.before_state.is_some()
    }

    /// How much of a state that has just ended to blame on the wait for a CPU. A callback that is a
    /// stall even without that wait keeps the blame, unless the wait was nearly all of it.
    pub fn end_state(&mut self, duration: u64, paused: u64, threshold: u64) -> u64 {
        let (Some(before), Some(after)) = (self.before_state.take(), self.last) else { return 0 };
        let off_cpu = after.off_cpu.saturating_sub(before.off_cpu).clamp(0, duration as i64) as u64;
        let waited = (after.runnable - before.runnable).min(off_cpu.saturating_sub(paused));
        let is_innocent = duration - waited <= threshold.max(duration / BYSTANDER);
        if waited >= MIN_DESCHEDULED && is_innocent { waited } else { 0 }
    }
}
