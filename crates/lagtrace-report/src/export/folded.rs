//! Folded stacks: `loop;phase;route;callback;frame… microseconds`, one to a line.

use std::collections::BTreeMap;
use std::io::{self, Write};

use lagtrace_analysis::{Frame, Profile, Weight};
use rustc_hash::FxHashMap;

use crate::text::{Naming, route_before};

/// A semicolon would split the frame in two.
pub(crate) fn escape(label: String) -> String {
    label.replace(';', "\u{ff1b}")
}

/// Each stack's nanoseconds. Loops with the same label, such as a service's workers, add up.
pub fn stacks(profile: &Profile, weight: Weight) -> BTreeMap<String, u64> {
    let mut stacks = BTreeMap::new();
    for on in &profile.loops {
        let root = escape(on.label());
        let mut labels = FxHashMap::<*const Frame, String>::default();
        on.flame.for_each_stack(|frames, time, delay| {
            let nanoseconds = if weight == Weight::Time { time } else { delay };
            if nanoseconds > 0 {
                let mut line = root.clone();
                for (depth, &frame) in frames.iter().enumerate() {
                    if let Some(route) = route_before(frame, depth) {
                        line.push(';');
                        line += &escape(route.into_owned());
                    }
                    line.push(';');
                    line += labels.entry(frame).or_insert_with(|| escape(on.frame_label(frame)));
                }
                // Readers take a number at the end of the last frame for a second weight.
                if line.rsplit(' ').next().is_some_and(|word| word.parse::<f64>().is_ok()) {
                    line.push('_');
                }
                let total: &mut u64 = stacks.entry(line).or_default();
                *total = total.saturating_add(nanoseconds);
            }
        });
    }
    stacks
}

/// The lines, sorted. Rounding carries over from one to the next, so the weights add up.
pub fn lines(profile: &Profile, weight: Weight) -> impl Iterator<Item = String> {
    let mut carried = 500u64;
    stacks(profile, weight).into_iter().filter_map(move |(stack, nanoseconds)| {
        let due = carried.saturating_add(nanoseconds);
        carried = due % 1000;
        (due >= 1000).then(|| format!("{stack} {}", due / 1000))
    })
}

/// Writes the [`lines`].
pub fn write(profile: &Profile, weight: Weight, out: &mut dyn Write) -> io::Result<()> {
    lines(profile, weight).try_for_each(|line| writeln!(out, "{line}"))
}
