//! The wait that an event arriving at a random instant would have had.

use super::{Dist, LoopProfile, Precision};

/// The distribution has one value for each microsecond of the loop's time.
pub const INSTANT: u64 = 1_000;

impl LoopProfile {
    /// The loop's delay, weighted by time: each microsecond of the loop's life counts once, with
    /// the wait from there to the next turn.
    ///
    /// While the loop idles that wait is 0. In a turn of length `L` it takes each value from `L`
    /// down to 0 for an equal time.
    pub fn loop_delay(&self) -> Dist {
        Dist::loop_delay(&self.turns, self.idle)
    }
}

impl Dist {
    /// The [loop delay](LoopProfile::loop_delay) of turns of these lengths and this idle time.
    pub fn loop_delay(lengths: &Dist, idle: u64) -> Dist {
        let mut delay = Dist::new(Precision::Fine);
        let mut turns = lengths.values().into_iter().peekable();
        let mut longer_turns = lengths.count();
        let mut time = idle;
        let mut low = 0;
        loop {
            // The time that turns spend with between `low` and `high` still to go.
            let high = Precision::Fine.equivalents(low).end;
            while let Some((length, count)) = turns.next_if(|&(length, _)| length <= high) {
                time = time.saturating_add(length.saturating_sub(low).saturating_mul(count));
                longer_turns = longer_turns.saturating_sub(count);
            }
            let is_last = turns.peek().is_none();
            if !is_last {
                time = time.saturating_add(longer_turns.saturating_mul(high - low));
            }
            let instants = time / INSTANT;
            time %= INSTANT;
            if is_last {
                // The longest turn's first instant, so that the maximum is exact.
                match lengths.max() {
                    Some(longest) => delay.record_many(longest, instants.max(1)),
                    None => delay.record_many(0, instants),
                }
                return delay;
            } else if instants > 0 {
                delay.record_many(if low == 0 { 0 } else { low.midpoint(high) }, instants);
            }
            low = high;
        }
    }
}
