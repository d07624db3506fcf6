//! Whether a loop had more work than it could keep up with.

use lagtrace_analysis::{LoopProfile, MILLISECOND};
use lagtrace_format::kind;

/// A loop that was saturated for less time than this, outside its stalls, was just busy for a moment.
const MIN_SATURATION: u64 = 500 * MILLISECOND;

/// How long a loop was saturated by something other than its stalls, if that is worth telling.
pub fn saturation(on: &LoopProfile) -> Option<u64> {
    let stalls =
        on.culprits.iter().filter(|row| !lagtrace_analysis::is_start_up(row.phase, &row.work));
    let stalled = stalls.map(|row| row.duration.total()).fold(0, u64::saturating_add);
    // A thread that runs one future has no queue that could back up.
    let only_blocks_on = on
        .callbacks
        .iter()
        .any(|row| &*row.work.kind == kind::BLOCK_ON && row.duration.total() > on.busy() / 2);
    if only_blocks_on {
        return None;
    }
    // A stall can also fill up a stretch that would not be saturated without it.
    (on.saturated.saturating_sub(stalled.saturating_mul(3) / 2) >= MIN_SATURATION)
        .then_some(on.saturated)
}
