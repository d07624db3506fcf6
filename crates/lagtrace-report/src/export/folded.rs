//! Folded stacks: `loop;phase;route;callback;frame… microseconds`, one to a line.

use std::collections::BTreeMap;
use std::io::{self, Write};

use lagtrace_analysis::{Frame, LoopProfile, Profile, Weight};
use rustc_hash::FxHashMap;

use crate::text::{Naming, route_before};

/// A semicolon would split the frame in two.
fn escape(label: &str) -> String {
    label.replace(';', "\u{ff1b}")
}

/// Visits each of a loop's stacks that has weight: its frames' `label`s with semicolons between
/// them, the frames, and its nanoseconds.
pub(crate) fn for_each_stack<'a>(
    on: &'a LoopProfile,
    weight: Weight,
    label: impl Fn(&'a Frame) -> String,
    mut visit: impl FnMut(&str, &[&'a Frame], u64),
) {
    let (mut labels, mut text) = (FxHashMap::<*const Frame, String>::default(), String::new());
    on.flame.for_each_stack(|frames, time, delay| {
        let nanoseconds = if weight == Weight::Time { time } else { delay };
        if nanoseconds == 0 {
            return;
        }
        text.clear();
        for (depth, &frame) in frames.iter().enumerate() {
            if let Some(route) = route_before(frame, depth) {
                text.extend([&escape(&route), ";"]);
            }
            text.extend([labels.entry(frame).or_insert_with(|| escape(&label(frame))), ";"]);
        }
        text.pop();
        visit(&text, frames, nanoseconds);
    });
}

/// Each stack's nanoseconds. Loops with the same label, such as a service's workers, add up.
pub fn stacks(profile: &Profile, weight: Weight) -> BTreeMap<String, u64> {
    let mut stacks = BTreeMap::new();
    for on in &profile.loops {
        let (root, label) = (escape(&on.label()), |frame| on.frame_label(frame));
        for_each_stack(on, weight, label, |stack, _, nanoseconds| {
            // Readers take a number at the end of the last frame for a second weight.
            let ends_in_number =
                stack.rsplit_once(' ').is_some_and(|(_, word)| word.parse::<f64>().is_ok());
            let line = [&*root, ";", stack, if ends_in_number { "_" } else { "" }].concat();
            let total: &mut u64 = stacks.entry(line).or_default();
            *total = total.saturating_add(nanoseconds);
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
