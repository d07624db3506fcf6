//! The digest's profiles of short stretches of time. They widen with their age, as room runs out.

use std::ops::Range;

use super::packed::Packed;
use super::{folding, slimming};
use crate::{Culprit, Dist, LoopProfile, MILLISECOND, Profile};

/// New windows are this wide, times a power of two, and begin at a multiple of their width.
const NARROWEST: u64 = 250 * MILLISECOND;
/// A new window is at least this part of its age wide,
const WINDOWS_PER_AGE: u64 = 512;
/// and this part of what is digested at once.
const MAX_NEW: u64 = 256;
/// Closing a window takes time for each row of the whole profile, so many rows make for fewer.
const MAX_ROWS_TIMES_WINDOWS: u64 = 1 << 20;
const MAX_WINDOWS: usize = 2048;
/// What a window keeps of each kind of row.
const ROWS: usize = 40;
/// What its entry in the index takes.
const INDEX_BYTES: u64 = 40;

pub(crate) struct Window {
    /// Counts from the start of the trace.
    pub from: u64,
    pub to: u64,
    pub profile: Packed,
}

impl Window {
    pub(super) fn of(from: u64, to: u64, mut profile: Profile) -> Self {
        let has_run = |&index: &usize| {
            profile.loops[index].duration() > 0 || profile.loops[index].missing > 0
        };
        profile.retain_loops(&(0..profile.loops.len()).filter(has_run).collect::<Vec<_>>());
        slimming::slim(&mut profile, ROWS);
        Self { from, to, profile: Packed::of(&profile) }
    }
}

/// The end of the window that begins at `from`, within a stretch of this `length` and `age`.
pub fn end_of_new(from: u64, length: u64, age: u64, whole: &Profile) -> u64 {
    let rows: usize =
        whole.loops.iter().map(|each| 1 + each.callbacks.len() + each.flame.size()).sum();
    let count = (MAX_ROWS_TIMES_WINDOWS / rows.max(1) as u64).clamp(4, MAX_NEW);
    let wanted = (age / WINDOWS_PER_AGE).max(length / count);
    let width = NARROWEST * wanted.div_ceil(NARROWEST).next_power_of_two();
    (from / width + 1).saturating_mul(width)
}

/// A digest may end anywhere, so its last window may have been left unfinished.
pub fn add(windows: &mut Vec<Window>, next: Window, whole: &Profile) {
    match windows.pop_if(|last| !last.to.is_multiple_of(NARROWEST)) {
        Some(begun) => windows.push(joined(&[begun, next], whole)),
        None => windows.push(next),
    }
}

/// Joins neighbours until they fit, those first that are narrowest for their age.
pub fn fit(windows: &mut Vec<Window>, whole: &Profile, budget: u64) {
    let bytes = |windows: &[Window]| {
        windows.iter().map(|window| window.profile.bytes() + INDEX_BYTES).sum::<u64>()
    };
    let end = windows.last().map_or(0, |last| last.to);
    let mut is_refolded = false;
    while windows.len() > MAX_WINDOWS || bytes(windows) > budget {
        // Windows with many short-lived loops shrink most by that.
        if !std::mem::replace(&mut is_refolded, true)
            && whole.loops.iter().any(|each| each.folded > 0)
        {
            let usual = budget / MAX_NEW;
            for window in windows.iter_mut().filter(|window| window.profile.bytes() > usual) {
                *window = joined(std::slice::from_ref(window), whole);
            }
            continue;
        }
        let width_for_age = |&first: &usize| {
            let (from, to) = (windows[first].from, windows[first + 1].to);
            (u128::from(to.saturating_sub(from)) << 32)
                / u128::from(end.saturating_sub(from).max(1))
        };
        let Some(first) = (0..windows.len().saturating_sub(1)).min_by_key(width_for_age) else {
            return;
        };
        let pair = joined(&windows[first..=first + 1], whole);
        windows.splice(first..=first + 1, [pair]);
    }
}

fn joined(windows: &[Window], whole: &Profile) -> Window {
    let mut sum = Profile::default();
    windows
        .iter()
        .filter_map(|window| window.profile.unpack())
        .for_each(|profile| sum.append(profile));
    folding::follow(&mut sum, whole);
    Window::of(windows[0].from, windows[windows.len() - 1].to, sum)
}

impl Profile {
    /// Narrows a whole digest to a range. Its stalls and delays are those that ended in the range, and
    /// its histograms those of the windows that reach into it.
    pub(crate) fn narrow_digest(&mut self, windows: &[Window], range: Range<u64>) {
        let reaches = |window: &&Window| window.from < range.end && window.to > range.start;
        let (mut sum, mut covered) = (Profile::default(), None::<(u64, u64)>);
        for window in windows.iter().filter(reaches) {
            let Some(mut profile) = window.profile.unpack() else {
                self.unreadable_files += 1;
                continue;
            };
            if window.from < range.start || window.to > range.end {
                profile.keep_findings_in(&range);
                profile.count_listed_stalls();
            }
            folding::follow(&mut profile, self);
            sum.append(profile);
            sum.join_equal_loops();
            covered = Some((covered.map_or(window.from, |(from, _)| from), window.to));
        }
        self.keep_findings_in(&range);
        self.loops =
            self.loops.iter().map(|each| LoopProfile { folded: 0, ..each.emptied() }).collect();
        self.append(sum);
        self.join_equal_loops();
        self.stalls.sort_by_key(|stall| {
            (std::cmp::Reverse(stall.duration), stall.start, stall.loop_index)
        });
        self.stalls.dedup_by_key(|stall| (stall.duration, stall.start, stall.loop_index));
        self.delays
            .sort_by_key(|delay| (std::cmp::Reverse(delay.late), delay.ran, delay.loop_index));
        self.delays.dedup_by_key(|delay| (delay.late, delay.ran, delay.loop_index));
        self.widened = covered
            .map(|(from, to)| (from.min(range.start), to.max(range.end)))
            .filter(|&widened| widened != (range.start, range.end));
    }

    fn keep_findings_in(&mut self, range: &Range<u64>) {
        self.stalls.retain(|stall| range.contains(&stall.end()));
        self.delays.retain(|delay| range.contains(&delay.ran));
        for route in self.loops.iter_mut().flat_map(|each| &mut each.routes) {
            route.slowest.retain(|request| range.contains(&request.end()));
        }
    }

    fn count_listed_stalls(&mut self) {
        self.loops.iter_mut().for_each(|each| each.culprits.clear());
        for stall in &self.stalls {
            let mut duration = Dist::default();
            duration.record(stall.duration);
            let culprit = Culprit {
                cause: stall.cause,
                phase: stall.phase,
                work: stall.culprit.clone(),
                duration,
                functions: Default::default(),
            };
            self.loops[stall.loop_index].culprits.push(culprit);
        }
        self.loops.iter_mut().for_each(LoopProfile::join_equal_rows);
    }
}
