//! Shares the timeline's room among the loops, and among their stalls and delays.

use super::track::Track;
use crate::Profile;

/// A profile with no more callbacks, visits to phases and jobs than this is drawn in full.
const MAX_DRAWN_IN_FULL: u64 = 200_000;
/// The callbacks that are kept as they are around the edges of stalls and delays,
const NEIGHBOURS: usize = 60_000;
/// and the most on one side of one edge.
const MAX_NEIGHBOURS_PER_SIDE: usize = 2_000;
/// The summaries that all stalls and delays are cut into, and the most for one of them.
const WINDOW_CUTS: usize = 12_000;
const MAX_CUTS_PER_WINDOW: usize = 1_000;
/// The summaries that the whole length of all loops is cut into.
const LOOP_CUTS: usize = 20_000;

pub struct Plan {
    /// For each loop, the stretches in which it stalled or something waited for it.
    windows: Vec<Vec<(u64, u64)>>,
    window_count: usize,
    is_in_full: bool,
}

impl Plan {
    pub fn new(profile: &Profile) -> Self {
        let mut windows = vec![Vec::new(); profile.loops.len()];
        for stall in &profile.stalls {
            windows[stall.loop_index]
                .push((stall.start, stall.start.saturating_add(stall.duration)));
        }
        for delay in &profile.delays {
            let wait = (delay.ran.saturating_sub(delay.late), delay.ran);
            let blamed = delay.blame.first().map(|part| part.loop_index);
            for index in
                blamed.filter(|&it| it != delay.loop_index).into_iter().chain([delay.loop_index])
            {
                windows[index].push(wait);
            }
        }
        let slices = profile.loops.iter().flat_map(|it| {
            let callbacks = it.callbacks.iter().map(|callback| &callback.duration);
            callbacks.chain(it.jobs.iter().map(|job| &job.duration)).chain(it.phases.values())
        });
        Self {
            window_count: windows.iter().map(Vec::len).sum::<usize>().max(1),
            windows,
            is_in_full: slices.map(|dist| dist.count()).fold(0, u64::saturating_add)
                <= MAX_DRAWN_IN_FULL,
        }
    }

    /// A track for a stretch of one loop, with its share of the room divided by `thinning`.
    pub fn track(&self, loop_index: usize, stretch: (u64, u64), thinning: usize) -> Track {
        if self.is_in_full {
            return Track::in_full();
        }
        let windows = &self.windows[loop_index];
        let cuts_per_window = (WINDOW_CUTS / self.window_count).min(MAX_CUTS_PER_WINDOW) / thinning;
        let cuts = (windows.iter().flat_map(|&window| even_cuts(window, cuts_per_window)))
            .chain(even_cuts(stretch, LOOP_CUTS / self.windows.len() / thinning));
        let edges = windows.iter().flat_map(|&(start, end)| [start, end]);
        let neighbours =
            (NEIGHBOURS / self.window_count / 4).min(MAX_NEIGHBOURS_PER_SIDE) / thinning;
        Track::new(cuts.collect(), edges.collect(), neighbours)
    }
}

/// The moments that cut a stretch into equal pieces.
fn even_cuts((start, end): (u64, u64), pieces: usize) -> impl Iterator<Item = u64> {
    let piece = end.saturating_sub(start).div_ceil(pieces.max(1) as u64).max(1);
    (start..end).step_by(piece as usize).skip(1)
}
