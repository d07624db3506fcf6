//! Notices that a loop slept on while one of its victims was ready.

use crate::MILLISECOND;

/// Timers tick in milliseconds and waking takes a moment. Up to this much is the loop's own.
pub const NORMAL_OVERSLEEP: u64 = 3 * MILLISECOND;

/// Collects the stretches of waiting in which a victim was ready.
#[derive(Default)]
pub struct Oversleep {
    last_long_wait: (u64, u64),
    pub stretches: Vec<(u64, u64)>,
}

impl Oversleep {
    #[inline]
    pub fn note_wait(&mut self, start: u64, end: u64) {
        if end - start > NORMAL_OVERSLEEP {
            self.last_long_wait = (start, end);
        }
    }

    #[inline]
    pub fn note_victim(&mut self, ready: u64) {
        let (start, end) = self.last_long_wait;
        if ready.max(start) + NORMAL_OVERSLEEP < end {
            match self.stretches.last_mut() {
                Some((from, to)) if *to == end => *from = ready.min(*from),
                _ => self.stretches.push((ready, end)),
            }
        }
    }
}
