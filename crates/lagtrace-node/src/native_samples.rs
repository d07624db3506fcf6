//! Gives exact lines to stacks that were taken inside a native call.
//!
//! The code map knows only the function of a frame that runs as machine code. But V8 names the whole
//! stack as soon as the call is over, and each frame that has not moved since has its true line there.

use lagtrace_recorder::{Notes, Origin, Site};

use crate::code_map::Frame;

/// About ten seconds' worth.
const MAX_HELD: usize = 2_000;

/// A sample's time, and whether the loop was churning.
type Moment = (u64, bool);

/// The samples of one native call. Those that lack a line wait for V8's answer.
#[derive(Default)]
pub struct NativeSamples {
    /// Runs of samples with one stack.
    runs: Vec<(Vec<Frame>, Vec<Moment>)>,
    count: usize,
    latest: Vec<Frame>,
}

impl NativeSamples {
    pub fn add(&mut self, notes: &Notes, at: u64, frames: Vec<Frame>, churning: bool) {
        // V8 cannot always walk the stack, but no JavaScript has run since it last did.
        let frames = if frames.is_empty() { self.latest.clone() } else { frames };
        let is_exact = frames.iter().all(|it| it.is_exact || it.site.origin != Origin::User);
        // A process that is killed in the call must leave at least one stack.
        let is_first = std::mem::replace(&mut self.latest, frames.clone()).is_empty();
        if self.runs.is_empty() && (is_exact || is_first) {
            return notes.sample(at, &sites(&frames), churning);
        }
        match self.runs.last_mut() {
            Some((last, times)) if addresses(last).eq(addresses(&frames)) => {
                times.push((at, churning))
            }
            _ => self.runs.push((frames, vec![(at, churning)])),
        }
        self.count += 1;
        if self.count >= MAX_HELD {
            self.release(notes, &[], &[]);
        }
    }

    /// Writes them all. `later` and `named` are one later stack, from the code map and from V8.
    pub fn release(&mut self, notes: &Notes, later: &[Frame], named: &[Site]) {
        for (frames, times) in std::mem::take(self).runs {
            let stack = refine(&frames, later, named).unwrap_or_else(|| sites(&frames));
            times.into_iter().for_each(|(at, churning)| notes.sample(at, &stack, churning));
        }
    }
}

fn addresses(frames: &[Frame]) -> impl DoubleEndedIterator<Item = usize> {
    frames.iter().map(|frame| frame.address)
}

fn sites(frames: &[Frame]) -> Vec<Site> {
    frames.iter().map(|frame| frame.site.clone()).collect()
}

fn refine(frames: &[Frame], later: &[Frame], named: &[Site]) -> Option<Vec<Site>> {
    let unmoved =
        addresses(frames).rev().zip(addresses(later).rev()).take_while(|(a, b)| a == b).count();
    // `named` also has the functions that were inlined, so it is matched up from the outside in.
    let mut inside = named.len();
    let find = |frame: &Frame, before: usize| {
        named[..before]
            .iter()
            .rposition(|it| it.function == frame.site.function && it.file == frame.site.file)
    };
    for frame in later.iter().rev().take(unmoved) {
        inside = find(frame, inside)?;
    }
    if unmoved > 0 {
        inside = later
            .iter()
            .rev()
            .nth(unmoved)
            .map_or(Some(0), |moved| Some(find(moved, inside)? + 1))?;
    }
    Some([&sites(&frames[..frames.len() - unmoved]), &named[inside..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site(function: &str, line: u32) -> Site {
        Site::at("app.js", line).named(function)
    }

    fn frame(function: &str, line: u32, address: usize) -> Frame {
        Frame { address, site: site(function, line), is_exact: false }
    }

    #[test]
    fn unmoved_frames_get_their_lines_and_their_inlined_callees() {
        let sampled = [frame("hash", 1, 100), frame("handler", 10, 200)];
        let later = [frame("wrap", 20, 300), frame("hash", 1, 108), frame("handler", 10, 200)];
        let named = [site("wrap", 20), site("hash", 3), site("inlined", 7), site("handler", 12)];
        let expected = vec![site("hash", 1), site("inlined", 7), site("handler", 12)];
        assert_eq!(refine(&sampled, &later, &named), Some(expected));
    }

    #[test]
    fn a_stack_that_has_moved_on_names_nothing() {
        let (sampled, later) = ([frame("parse", 1, 100)], [frame("reply", 5, 200)]);
        assert_eq!(refine(&sampled, &later, &[site("reply", 6)]), Some(vec![site("parse", 1)]));
    }
}
