//! Turns any number of slices into a bounded number of blocks.
//!
//! A slice stays a block of its own if it spans a *cut*, or is among the neighbours of a stall's or
//! a wait's start or end. The others between two cuts become one summary.

use std::cmp::Reverse;
use std::ops::Range;

use super::block::Block;

/// A timeline with no more slices than this has them all.
pub const MAX_DRAWN_IN_FULL: usize = 200_000;
/// This many of the slowest requests have their neighbours kept.
pub const MAX_DRAWN_REQUESTS: usize = 1_000;
/// The slices that are kept as they are on each side of the longest stall's start and end. The n-th
/// longest gets an n-th of that, so the sum stays small.
const STALL_NEIGHBOURS: usize = 2_000;
/// The same for delays, and for requests.
const WAIT_NEIGHBOURS: usize = 1_000;
const MIN_NEIGHBOURS: usize = 4;
/// The slice at an edge is kept too, and a victim that starts right at its end.
const AT_EDGE: usize = 2;
/// No edge keeps a slice that is further from it.
pub const REACH: usize = STALL_NEIGHBOURS + AT_EDGE;
/// The summaries that the whole length of all loops is cut into.
const CUTS: usize = 20_000;

/// The stretches that are worth a look, each with the index of its loop.
#[derive(Default)]
pub struct Highlights {
    pub stalls: Vec<(usize, Range<u64>)>,
    pub delays: Vec<(usize, Range<u64>)>,
    pub requests: Vec<(usize, Range<u64>)>,
}

#[derive(Clone)]
struct Window {
    stretch: Range<u64>,
    neighbours: usize,
}

/// How the room is spent on one loop.
#[derive(Clone)]
pub struct Plan {
    windows: Vec<Window>,
    /// Its share of the cuts.
    cuts: usize,
}

/// A row gets one part in this many of what the callbacks get.
#[derive(Clone, Copy)]
pub enum Share {
    Callbacks = 1,
    Phases = 2,
    Minor = 16,
}

/// The lengths of the stalls, the delays and the requests of other loops, longest first.
#[derive(Default)]
pub struct Rivals(pub [Vec<u64>; 3]);

impl Highlights {
    /// A plan for each of `loops`, when `all_loops` share the room.
    pub fn plans(self, loops: usize, all_loops: usize, rivals: &Rivals) -> Vec<Plan> {
        let mut plans = vec![Plan { windows: Vec::new(), cuts: CUTS / all_loops.max(1) }; loops];
        let lists = [
            (self.stalls, STALL_NEIGHBOURS, usize::MAX),
            (self.delays, WAIT_NEIGHBOURS, usize::MAX),
            (self.requests, WAIT_NEIGHBOURS, MAX_DRAWN_REQUESTS),
        ];
        let length = |stretch: &Range<u64>| stretch.end.saturating_sub(stretch.start);
        for ((mut list, most, last_rank), rivals) in lists.into_iter().zip(&rivals.0) {
            list.sort_unstable_by_key(|(index, stretch)| {
                (Reverse(length(stretch)), stretch.start, *index)
            });
            for ((index, stretch), own_rank) in list.into_iter().zip(1..) {
                let rank = own_rank + rivals.partition_point(|&rival| rival > length(&stretch));
                if rank <= last_rank {
                    let neighbours = (most / rank).max(MIN_NEIGHBOURS);
                    plans[index].windows.push(Window { stretch, neighbours });
                }
            }
        }
        plans
    }
}

impl Plan {
    /// Adds to `blocks` the `wanted` ones of `parts`, of a loop that has run for `length`. The
    /// other parts only count as neighbours.
    pub fn thin<Part: Copy + Into<Block>>(
        &self,
        (parts, wanted): (&[Part], Range<usize>),
        share: Share,
        length: u64,
        blocks: &mut Vec<Block>,
    ) {
        if wanted.is_empty() {
            return;
        }
        let covered = block(&parts[0]).start..block(&parts[parts.len() - 1]).end;
        let (mut cuts, mut kept) = (Vec::new(), Vec::new());
        let length = length.max(covered.end.saturating_sub(covered.start));
        add_even_cuts(&mut cuts, length / (self.cuts / share as usize).max(1) as u64, &covered);
        for Window { stretch, neighbours } in &self.windows {
            if stretch.end < covered.start && wanted.start > 0 {
                continue;
            }
            let neighbours = neighbours / share as usize;
            let inside = stretch.start.max(covered.start)..stretch.end.min(covered.end);
            let pieces = (neighbours / 2).max(1) as u64;
            add_even_cuts(&mut cuts, stretch.end.saturating_sub(stretch.start) / pieces, &inside);
            for edge in [stretch.start, stretch.end] {
                let index = parts.partition_point(|part| block(part).end < edge);
                kept.push(index.saturating_sub(neighbours)..index + AT_EDGE + neighbours);
            }
        }
        cuts.sort_unstable();
        kept.sort_unstable_by_key(|range| range.start);
        kept.push(wanted.end..wanted.end);

        let (mut cuts, mut done) = (&cuts[..], wanted.start);
        for range in kept {
            let first_kept = range.start.clamp(done, wanted.end);
            summarise(&parts[done..first_kept], &mut cuts, blocks);
            done = range.end.clamp(first_kept, wanted.end);
            blocks.extend(parts[first_kept..done].iter().map(block));
        }
    }
}

#[inline(always)]
fn block<Part: Copy + Into<Block>>(part: &Part) -> Block {
    (*part).into()
}

fn add_even_cuts(cuts: &mut Vec<u64>, distance: u64, within: &Range<u64>) {
    let distance = distance.saturating_add(1);
    if let Some(first) = within.start.checked_next_multiple_of(distance) {
        cuts.extend((first..within.end).step_by(distance as usize));
    }
}

/// Uses up the `cuts` that it passes.
fn summarise<Part: Copy + Into<Block>>(
    mut parts: &[Part],
    cuts: &mut &[u64],
    blocks: &mut Vec<Block>,
) {
    while let Some(first) = parts.first().map(block) {
        *cuts = &cuts[cuts.iter().take_while(|&&cut| cut <= first.start).count()..];
        let cut = cuts.first().copied().unwrap_or(u64::MAX);
        let before_cut = parts.partition_point(|part| block(part).end <= cut).max(1);
        blocks.push(Block::summary(&parts[..before_cut]));
        parts = &parts[before_cut..];
    }
}
