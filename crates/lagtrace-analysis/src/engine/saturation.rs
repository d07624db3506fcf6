//! Finds the time in which a loop was hardly ever idle, which an average over a long run hides.

use crate::MILLISECOND;

const WINDOW: u64 = 500 * MILLISECOND;
/// From here on, work mostly finds the loop taken and queues.
const MIN_BUSY_PERCENT: u128 = 70;

pub struct Saturation {
    since: u64,
    busy_before: u64,
}

impl Saturation {
    /// `busy` is the loop's busy time by then.
    pub fn since(since: u64, busy: u64) -> Self {
        Self { since, busy_before: busy }
    }

    /// The length of the window that ends here, if one does and the loop was saturated in it.
    #[inline]
    pub fn advance(&mut self, at: u64, busy: u64) -> u64 {
        let length = at - self.since;
        if length < WINDOW {
            return 0;
        }
        let busy = busy - std::mem::replace(self, Self::since(at, busy)).busy_before;
        if u128::from(busy) * 100 >= u128::from(length) * MIN_BUSY_PERCENT { length } else { 0 }
    }
}
