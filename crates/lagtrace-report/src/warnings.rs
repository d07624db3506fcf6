//! Says what a trace lacks.

use lagtrace_analysis::{Profile, Status};

use crate::text::{counted, duration, printable};

/// A sentence for each thing that the trace lacks, or that could not be measured.
pub fn warnings(profile: &Profile) -> Vec<String> {
    let any = |status| profile.loops.iter().any(|on| on.status == status);
    let missing = profile.loops.iter().map(|on| on.missing).max().unwrap_or(0);
    let is_damaged = profile.unreadable_files > 0 || profile.loops.iter().any(|on| on.damaged);
    let sentences = [
        any(Status::Running).then(|| "The recording is still going on.".to_owned()),
        any(Status::CutOff).then(|| "The recording was cut off: the process was killed or crashed.".to_owned()),
        any(Status::OutOfRoom).then(|| {
            let lost = counted(profile.dropped_events(), "event");
            format!("The recording ended early, as the disk was full or the trace could not be written: {lost} lost.")
        }),
        is_damaged.then(|| "The trace is damaged. This is its intact part.".to_owned()),
        (missing > 0).then(|| format!("The events of {} are missing from the trace.", duration(missing))),
        (profile.detail_from > 0).then(|| {
            format!(
                "To keep its size cap, the trace has full detail from {} on. Histograms, flamegraphs and the worst stalls cover the whole run.",
                duration(profile.detail_from)
            )
        }),
    ];
    let caveats: std::collections::BTreeSet<_> =
        profile.loops.iter().flat_map(|on| &on.caveats).chain(&profile.caveats).collect();
    sentences
        .into_iter()
        .flatten()
        .chain(crate::unrecorded::helpers(profile))
        .chain(caveats.into_iter().map(|caveat| printable(caveat).into_owned()))
        .collect()
}
