//! Ties delays to the stalls that caused them.

use lagtrace_analysis::{Cause, Delay, Profile};
use lagtrace_format::Origin;

/// What took at least one part in this many of a wait is a cause of it.
pub const CAUSE_SHARE: u64 = 4;

/// The indexes of the stalls that are causes of a victim's wait, on its own loop or on the one that
/// is blamed most.
pub fn stalls_in_the_way<'a>(
    delay: &'a Delay,
    profile: &'a Profile,
) -> impl Iterator<Item = usize> + 'a {
    let blamed = delay.blame.first().map_or(delay.loop_index, |part| part.loop_index);
    (0..profile.stalls.len()).filter(move |&index| {
        let stall = &profile.stalls[index];
        let overlap = stall.end().min(delay.ran).saturating_sub(stall.start.max(delay.ready()));
        overlap > delay.late / CAUSE_SHARE
            && [delay.loop_index, blamed].contains(&stall.loop_index)
            && delay.in_pool == (stall.cause == Cause::Pool)
    })
}

/// Whether the victim is the runtime's own, such as the timer that refreshes Node's `Date` header.
pub fn is_housekeeping(delay: &Delay) -> bool {
    let site = &delay.victim.site;
    site.file.is_some() && matches!(site.origin, Origin::Runtime | Origin::Loader)
}

/// Whether the user would mind the delay: the victim is theirs, and the program had started.
pub fn counts(delay: &Delay, profile: &Profile) -> bool {
    !is_housekeeping(delay) && delay.ready() >= profile.loops[delay.loop_index].start_up_end
}
