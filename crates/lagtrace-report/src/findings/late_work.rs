//! Work that ran late though no stall, and no one function, was in its way.

use lagtrace_analysis::{Delay, Profile};
use lagtrace_format::{Work, kind};

use super::case::Platform;
use super::finding::Finding;
use super::rules::descheduled;
use super::victims::{self, CAUSE_SHARE};
use crate::text::{Naming, duration, kind_in_words};

/// One finding for all such delays above the threshold, in the words of the worst.
pub fn find(profile: &Profile, matters: &[bool], others: &[Finding]) -> Option<Finding> {
    let is_explained = |index: usize, delay: &Delay| {
        others.iter().any(|finding| {
            let parts = delay.blame.iter().filter(|part| finding.is_behind(part, profile));
            finding.victims.contains(&index)
                || parts.map(|part| part.time).sum::<u64>() >= delay.late / CAUSE_SHARE
        })
    };
    let late =
        profile.delays.iter().enumerate().take_while(|(_, delay)| delay.late > profile.threshold);
    let victims: Vec<_> = late
        .filter(|(_, delay)| matters[delay.loop_index] && victims::counts(delay, profile))
        .filter(|&(index, delay)| !is_explained(index, delay))
        .map(|(index, _)| index)
        .collect();

    let worst = &profile.delays[*victims.first()?];
    let part = worst.blame.first()?;
    let (on, blamed_on) = (&profile.loops[worst.loop_index], &profile.loops[part.loop_index]);
    let at =
        on.site_label(&worst.victim.site).map(|site| format!(" at {site}")).unwrap_or_default();
    let sentence = format!(
        "The {}{at} ran {} late with no stall in its way. The largest part of the wait was {}.",
        kind_in_words(&worst.victim.kind),
        duration(worst.late),
        blamed_on.work_label(&part.work),
    );
    let remedy = match &*part.work.kind {
        kind::DESCHEDULED => descheduled::REMEDY.to_owned(),
        _ => format!(
            "The loop had more work than it could keep up with. Limit how much runs at once, or move the heaviest part to {}.",
            Platform::of(on).elsewhere()
        ),
    };
    // Delays overlap, so their sum would be no measure of the time lost.
    Some(Finding {
        rule: "late-work",
        sentence,
        remedy,
        total: worst.late,
        waiting: worst.late,
        victims,
        ..Finding::new(part.loop_index, Work::clone(&part.work), part.place().clone())
    })
}
