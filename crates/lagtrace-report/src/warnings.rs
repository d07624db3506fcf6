//! Says what a trace lacks.

use std::collections::BTreeSet;

use lagtrace_analysis::{LoopProfile, Profile, Status, is_launcher};

use crate::text::{counted, duration, printable};

/// A sentence for each thing that the trace lacks, or that could not be measured.
pub fn warnings(profile: &Profile) -> Vec<String> {
    let any = |status| profile.loops.iter().any(|on| on.status == status);
    let mut sentences = Vec::new();
    if any(Status::Running) {
        sentences.push("The recording is still going on.".to_owned());
    }
    let cut_off =
        (0..profile.loops.len()).filter(|&index| profile.loops[index].status == Status::CutOff);
    let (dismissed, killed): (Vec<_>, Vec<_>) =
        cut_off.partition(|&index| was_dismissed(index, profile));
    if !killed.is_empty() {
        sentences.push("The recording was cut off: the process was killed or crashed.".to_owned());
    } else if !dismissed.is_empty() {
        sentences.push(format!(
            "A signal ended the process of {} before its parent finished.",
            counted(dismissed.len() as u64, "loop")
        ));
    }
    if any(Status::OutOfRoom) {
        let lost = counted(profile.dropped_events(), "event");
        sentences.push(format!("The recording ended early, as the disk was full or the trace could not be written: {lost} lost."));
    }
    if profile.unreadable_files > 0 || profile.loops.iter().any(|on| on.damaged) {
        sentences.push("The trace is damaged. This is its intact part.".to_owned());
    }
    if let Some(missing @ 1..) = profile.loops.iter().map(|on| on.missing).max() {
        sentences.push(format!("The events of {} are missing from the trace.", duration(missing)));
    }
    sentences.extend(dropped_detail(profile));
    if let folded @ 1.. = profile.loops.iter().map(|on| on.folded).fold(0, u64::saturating_add) {
        sentences.push(format!(
            "{} that ended long ago are added up, one for each program.",
            counted(folded, "loop")
        ));
    }
    sentences.extend(crate::unrecorded::helpers(profile));
    let caveats: BTreeSet<_> =
        profile.loops.iter().flat_map(|on| &on.caveats).chain(&profile.caveats).collect();
    sentences.extend(caveats.into_iter().map(|caveat| printable(caveat).into_owned()));
    sentences
}

/// Test runners and process pools end their workers with a signal. Such a worker was not stuck, and
/// its parent went on to finish.
fn was_dismissed(index: usize, profile: &Profile) -> bool {
    let worker = &profile.loops[index];
    let is_parent = |on: &LoopProfile| {
        on.status == Status::Finished
            && !is_launcher(on)
            && on.info.host == worker.info.host
            && on.info.process() != worker.info.process()
            && on.start < worker.start
            && on.end >= worker.end
    };
    let was_stuck =
        profile.stalls.iter().any(|stall| stall.unfinished && stall.loop_index == index);
    !was_stuck && profile.loops.iter().any(is_parent)
}

fn dropped_detail(profile: &Profile) -> Option<String> {
    let from = Some(profile.detail_from).filter(|&from| from > 0)?;
    let kept = match profile.widened {
        Some((first, last)) => format!(
            "The histograms and totals here cover {} to {} of it, and the stalls just the range that was asked for.",
            duration(first),
            duration(last)
        ),
        None => "Before that it has histograms, flamegraphs and the worst stalls.".to_owned(),
    };
    Some(format!(
        "To keep its size cap, the trace has full detail from {} on. {kept}",
        duration(from)
    ))
}
