//! The differential flamegraph: as wide as the later run, red where it took more than expected and
//! blue where it took less.

use std::collections::BTreeMap;
use std::io::{self, Write};

use lagtrace_analysis::{Frame, LoopProfile, Run, Weight};
use lagtrace_format::Site;
use rustc_hash::FxHashMap;

use super::Diff;
use crate::export::{flamegraph, folded};
use crate::text::Naming;

/// Writes the SVG.
pub fn write(diff: &Diff, weight: Weight, out: &mut dyn Write) -> io::Result<()> {
    let mut options = flamegraph::options(match weight {
        Weight::Time => "How the loop's time changed",
        Weight::Delay => "How the causes of waiting changed",
    });
    options.subtitle = Some("Widths are the later run's. Red grew, blue shrank.".to_owned());
    flamegraph::draw(&mut options, &lines(diff, weight), "The later run has nothing to draw.", out)
}

/// Folded stacks with two weights each: the expected microseconds, and the later run's.
fn lines<'a>(diff: &Diff<'a>, weight: Weight) -> Vec<String> {
    let mut successors = vec![None; diff.before.sites.len()];
    let mut new_files = FxHashMap::default();
    for site in &diff.sites {
        if let (Some(index), [Some(old), Some(new)]) = (site.before, diff.totals(site)) {
            let [old_count, new_count] = [old, new].map(|totals| totals.duration.count() as f64);
            successors[index] = Some((new, diff.expected(old_count, new_count) / old_count));
            new_files.extend(old.file().zip(new.file()).filter(|(old, new)| old != new));
        }
    }
    // One function that moved to another file does not rename a file that is still there.
    for file in diff.after.sites.iter().filter_map(|site| site.file()) {
        new_files.remove(file);
    }

    let mut weights = BTreeMap::<String, Weights>::new();
    for_each_stack(
        &diff.after,
        weight,
        |on, frame| label(on, frame, |file| file),
        |stack, _, amount| {
            weights.entry(stack).or_default().after += amount;
        },
    );
    let successor = |on: &LoopProfile, frame: &'a Frame| match frame {
        Frame::Work(work) => successors[diff.before.index_of(work, on)?],
        _ => None,
    };
    let old_label = |on, frame| match successor(on, frame) {
        Some((new, _)) => new.home.work_label(new.work),
        None => label(on, frame, |file| new_files.get(file).copied().unwrap_or(file)),
    };
    for_each_stack(&diff.before, weight, old_label, |stack, (on, frames), amount| {
        let weights = weights.entry(stack).or_default();
        match frames.iter().find_map(|frame| successor(on, frame)) {
            Some((_, growth)) => weights.expected += amount * growth,
            None => weights.uncounted += amount,
        }
    });

    if weights.values().all(|weights| weights.after < 500.0) {
        return Vec::new();
    }
    let line = |(stack, weights): (String, Weights)| {
        let expected = weights.expected + diff.expected(weights.uncounted, weights.after);
        format!("{stack} {:.0} {:.0}", expected / 1e3, weights.after / 1e3)
    };
    weights.into_iter().map(line).collect()
}

#[derive(Default)]
struct Weights {
    /// The earlier run's, scaled by how often the callback is expected to run.
    expected: f64,
    /// The earlier run's where there are no runs to count, as for the loop's own code.
    uncounted: f64,
    after: f64,
}

fn for_each_stack<'a>(
    run: &Run<'a>,
    weight: Weight,
    label: impl Fn(&'a LoopProfile, &'a Frame) -> String,
    mut visit: impl FnMut(String, (&'a LoopProfile, &[&'a Frame]), f64),
) {
    for on in &run.profile.loops {
        let label = |frame| label(on, frame);
        folded::for_each_stack(on, weight, label, |stack, frames, amount| {
            visit(stack.to_owned(), (on, frames), amount as f64);
        });
    }
}

/// Sampled frames and spans go by function and file, since nothing tells how their lines moved.
fn label<'a>(on: &LoopProfile, frame: &'a Frame, rename: impl Fn(&'a str) -> &'a str) -> String {
    match frame {
        Frame::Span(site) | Frame::Code(site) => {
            let file = site.file.as_deref().map(|file| rename(on.short_path(file)).into());
            on.frame_label(&Frame::Code(Site { file, line: None, ..Site::clone(site) }.into()))
        }
        _ => on.frame_label(frame),
    }
}
