//! Work that ran late though no stall was in its way.

use lagtrace_analysis::{Blame, Delay, Profile};
use lagtrace_format::kind;
use rustc_hash::FxHashSet;

use super::case::Platform;
use super::rules::descheduled;
use super::{Finding, stalls_in_the_way};
use crate::text::{Naming, duration, kind_in_words};

/// One finding for all such delays above the threshold, in the words of the worst.
pub fn find(profile: &Profile) -> Option<Finding> {
    let culprits: FxHashSet<_> =
        profile.loops.iter().flat_map(|it| &it.culprits).map(|it| &it.work).collect();
    let is_unexplained = |delay: &Delay| {
        let is_of_a_stall = |part: &&Blame| culprits.contains(&part.work);
        let explained: u64 = delay.blame.iter().filter(is_of_a_stall).map(|part| part.time).sum();
        explained < delay.late / 4 && stalls_in_the_way(delay, profile).next().is_none()
    };
    let victims: Vec<_> = (profile.delays.iter().zip(0..))
        .filter(|(delay, _)| delay.late > profile.threshold && is_unexplained(delay))
        .map(|(_, index)| index)
        .collect();

    let worst = &profile.delays[*victims.first()?];
    let part = worst.blame.first()?;
    let (on, blamed_on) = (&profile.loops[worst.loop_index], &profile.loops[part.loop_index]);
    let at = on.site_label(&worst.victim.site).map(|it| format!(" at {it}")).unwrap_or_default();
    let sentence = format!(
        "The {}{at} ran {} late with no stall in its way. The largest part of the wait was {}.",
        kind_in_words(&worst.victim.kind),
        duration(worst.late),
        blamed_on.work_label(&part.work),
    );
    let remedy = match &*part.work.kind {
        kind::DESCHEDULED => descheduled::REMEDY.to_owned(),
        kind::SCRIPT => {
            "The program was still loading. Start timers once it has loaded.".to_owned()
        }
        _ => format!(
            "The loop had more work than it could keep up with. Limit how much runs at once, or move the heaviest part to {}.",
            Platform::of(on).elsewhere()
        ),
    };
    let mut finding = Finding::new("late-work", sentence, remedy, part.loop_index, part.place());
    // Delays overlap, so their sum would be no measure of the time lost.
    finding.add(1, worst.late, worst.late);
    Some(Finding { victims, ..finding })
}
