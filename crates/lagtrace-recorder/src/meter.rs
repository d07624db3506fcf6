//! Tells a long callback's time on the CPU from its time off it, at no cost for each callback.

use lagtrace_format::Event;

use crate::sys::Thread;

/// The loop's thread takes a reading after this much busy time. So a long callback has one at its
/// end, and one at most this much work before its start.
const BUSY_BETWEEN_READINGS: u64 = 2_000_000;
/// Slow wake-ups count as waiting for a CPU. Readings this frequent keep them from piling up and
/// being charged to a later callback.
const MAX_BETWEEN_READINGS: u64 = 50_000_000;
/// The thread cannot have waited for a CPU for longer than it was off one.
const OFF_CPU_WORTH_ASKING: u64 = 1_000_000;

#[derive(Default)]
pub struct Meter {
    due: u64,
    read_at: u64,
    waiting_since: Option<u64>,
    off_cpu_when_asked: u64,
    runnable: u64,
}

impl Meter {
    #[inline]
    pub fn is_due(&self, now: u64) -> bool {
        now >= self.due
    }

    #[inline]
    pub fn start_waiting(&mut self, now: u64) {
        self.waiting_since = Some(now);
    }

    /// Whether the loop was waiting.
    #[inline]
    pub fn stop_waiting(&mut self, now: u64) -> bool {
        let Some(since) = self.waiting_since.take() else { return false };
        self.due = (self.due + now.saturating_sub(since)).min(self.read_at + MAX_BETWEEN_READINGS);
        true
    }

    pub fn read(&mut self, now: u64, thread: Option<&Thread>) -> Option<Event> {
        (self.read_at, self.due) = (now, now + BUSY_BETWEEN_READINGS);
        let cpu = thread?.cpu_time()?;
        let off_cpu = now.saturating_sub(cpu);
        if off_cpu >= self.off_cpu_when_asked + OFF_CPU_WORTH_ASKING {
            self.off_cpu_when_asked = off_cpu;
            self.runnable = thread?.runnable_time();
        }
        Some(Event::Usage { cpu, runnable: self.runnable })
    }
}
