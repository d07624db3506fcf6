//! Shares the timeline's room among the loops, and among their stalls and delays.

use lagtrace_analysis::Profile;

use super::track::{Edge, Track};
use crate::html::routes::MAX_REQUESTS;

/// A profile with no more callbacks, visits to phases and jobs than this is drawn in full.
const MAX_DRAWN_IN_FULL: u64 = 200_000;
/// The summaries that the whole length of all loops is cut into.
const LOOP_CUTS: usize = 20_000;
/// The callbacks that are kept as they are on each side of the longest stall's start and end, and
/// the same for the longest delay. The n-th longest gets an n-th of that, so the sum stays small.
const STALL_NEIGHBOURS: usize = 2_000;
const DELAY_NEIGHBOURS: usize = 1_000;
const MIN_NEIGHBOURS: usize = 4;

/// A stretch in which a loop stalled, or something waited for it.
#[derive(Clone)]
struct Window {
    stretch: (u64, u64),
    neighbours: usize,
}

pub struct Plan {
    /// For each loop.
    windows: Vec<Vec<Window>>,
    is_in_full: bool,
}

impl Plan {
    pub fn new(profile: &Profile) -> Self {
        let mut windows = vec![Vec::new(); profile.loops.len()];
        let mut add = |loop_index: usize, stretch, neighbours: usize| {
            windows[loop_index]
                .push(Window { stretch, neighbours: neighbours.max(MIN_NEIGHBOURS) });
        };
        for (stall, rank) in profile.stalls.iter().zip(1..) {
            let stretch = (stall.start, stall.start.saturating_add(stall.duration));
            add(stall.loop_index, stretch, STALL_NEIGHBOURS / rank);
        }
        for (delay, rank) in profile.delays.iter().zip(1..) {
            let stretch = (delay.ran.saturating_sub(delay.late), delay.ran);
            add(delay.loop_index, stretch, DELAY_NEIGHBOURS / rank);
            if let Some(part) =
                delay.blame.first().filter(|part| part.loop_index != delay.loop_index)
            {
                add(part.loop_index, stretch, 0);
            }
        }
        for ((loop_index, _, request), rank) in
            profile.requests().into_iter().take(MAX_REQUESTS).zip(1..)
        {
            add(
                loop_index,
                (request.start, request.start.saturating_add(request.latency)),
                DELAY_NEIGHBOURS / rank,
            );
        }
        let durations = profile.loops.iter().flat_map(|on| {
            let callbacks = on.callbacks.iter().map(|callback| &callback.duration);
            callbacks.chain(on.jobs.iter().map(|job| &job.duration)).chain(on.phases.values())
        });
        let slices = durations.map(|dist| dist.count()).fold(0, u64::saturating_add);
        Self { windows, is_in_full: slices <= MAX_DRAWN_IN_FULL }
    }

    /// A track for a stretch of one loop, with its share of the room divided by `thinning`.
    pub fn track(&self, loop_index: usize, stretch: (u64, u64), thinning: usize) -> Track {
        if self.is_in_full {
            return Track::in_full();
        }
        let mut cuts: Vec<_> =
            even_cuts(stretch, LOOP_CUTS / self.windows.len() / thinning).collect();
        let mut edges = Vec::new();
        for window in &self.windows[loop_index] {
            let neighbours = window.neighbours / thinning;
            cuts.extend(even_cuts(window.stretch, neighbours / 2));
            edges.extend([window.stretch.0, window.stretch.1].map(|at| Edge { at, neighbours }));
        }
        Track::new(cuts, edges)
    }
}

/// The moments that cut a stretch into equal pieces.
fn even_cuts((start, end): (u64, u64), pieces: usize) -> impl Iterator<Item = u64> {
    let piece = end.saturating_sub(start).div_ceil(pieces.max(1) as u64).max(1);
    (start..end).step_by(piece as usize).skip(1)
}
