//! One row of the timeline, which turns any number of slices into a bounded number of blocks.
//!
//! A slice stays a block of its own if it spans a *cut*, or is among the neighbours of an *edge*.
//! The others between two cuts become one summary.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::iter::from_fn;

use lagtrace_format::{Phase, WorkId};
use serde::Serialize;

/// One slice, or a summary of several.
#[derive(Clone, Copy)]
pub struct Block {
    start: u64,
    end: u64,
    /// In a summary, the phase with the most time.
    phase: Phase,
    /// In a summary, that of the longest slice.
    work: Option<WorkId>,
    late: u64,
    count: u64,
    /// The time between the slices of a summary.
    idle: u64,
    /// In a summary, the time of `work` since its slice became the longest.
    work_time: u64,
}

impl Block {
    #[inline]
    pub fn single(start: u64, end: u64, phase: Phase) -> Self {
        Self { start, end, phase, work: None, late: 0, count: 1, idle: 0, work_time: 0 }
    }

    /// The same slice as a run of `work`, which had been ready for `late`.
    #[inline]
    pub fn of(self, work: WorkId, late: u64) -> Self {
        Self { work: Some(work), late, ..self }
    }
}

/// Blocks by their fields, which packs and loads much better. `js/data.js` unpacks them.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Columns {
    /// From the end of the block before.
    gap: Vec<u64>,
    length: Vec<u64>,
    phase: Vec<u8>,
    work: Vec<Option<u32>>,
    late: Vec<u64>,
    count: Vec<u64>,
    idle: Vec<u64>,
    work_time: Vec<u64>,
}

/// A moment with this many slices on each side kept as they are.
#[derive(Clone)]
pub struct Edge {
    pub at: u64,
    pub neighbours: usize,
}

#[derive(Clone)]
struct Summary {
    block: Block,
    longest: u64,
    time_in: [u64; Phase::ALL.len()],
}

#[derive(Clone, Default)]
pub struct Track {
    /// Those still to come, latest first.
    cuts: Vec<u64>,
    edges: Vec<Edge>,
    most_neighbours: usize,
    /// The latest slices, which an edge may yet come close to.
    recent: VecDeque<Block>,
    /// How many of the next slices are neighbours of the last edge.
    to_keep: usize,
    summary: Option<Summary>,
    blocks: Vec<Block>,
    end: u64,
}

impl Track {
    pub fn new(mut cuts: Vec<u64>, mut edges: Vec<Edge>) -> Self {
        cuts.sort_unstable_by_key(|&cut| Reverse(cut));
        edges.sort_unstable_by_key(|edge| Reverse(edge.at));
        let most_neighbours = edges.iter().map(|edge| edge.neighbours).max().unwrap_or(0);
        Self { cuts, edges, most_neighbours, ..Self::default() }
    }

    pub fn in_full() -> Self {
        Self { to_keep: usize::MAX, ..Self::default() }
    }

    /// The end of its last slice.
    #[inline]
    pub fn end(&self) -> u64 {
        self.end
    }

    #[inline]
    pub fn add(&mut self, mut slice: Block) {
        slice.start = slice.start.max(self.end);
        slice.end = slice.end.max(slice.start);
        self.end = slice.end;
        let passed = from_fn(|| self.edges.pop_if(|edge| edge.at <= slice.end));
        if let Some(neighbours) = passed.map(|edge| edge.neighbours).max() {
            self.keep_recent(neighbours);
            // Also this slice, and a victim that starts right at its end.
            self.to_keep = self.to_keep.max(neighbours + 2);
        }
        if self.to_keep > 0 {
            self.to_keep -= 1;
            self.blocks.push(slice);
        } else {
            self.recent.push_back(slice);
            self.summarise_all_but(self.most_neighbours);
        }
    }

    #[cold]
    fn keep_recent(&mut self, count: usize) {
        self.summarise_all_but(count);
        self.end_summary();
        self.blocks.extend(self.recent.drain(..));
    }

    #[inline]
    fn summarise_all_but(&mut self, count: usize) {
        while self.recent.len() > count
            && let Some(oldest) = self.recent.pop_front()
        {
            self.summarise(oldest);
        }
    }

    #[inline]
    fn summarise(&mut self, slice: Block) {
        if let Some(cut) = from_fn(|| self.cuts.pop_if(|cut| *cut <= slice.end)).last() {
            self.end_summary();
            if cut > slice.start {
                return self.blocks.push(slice);
            }
        }
        let length = slice.end - slice.start;
        let summary = match &mut self.summary {
            None => self.summary.insert(Summary {
                block: Block { work_time: length, ..slice },
                longest: length,
                time_in: Default::default(),
            }),
            Some(summary) => {
                let block = &mut summary.block;
                block.idle += slice.start - block.end;
                (block.end, block.count, block.late) = (slice.end, block.count + 1, 0);
                if block.work == slice.work {
                    block.work_time += length;
                } else if length > summary.longest {
                    (block.work, block.work_time) = (slice.work, length);
                }
                summary.longest = summary.longest.max(length);
                summary
            }
        };
        summary.time_in[slice.phase as usize] += length;
    }

    fn end_summary(&mut self) {
        if let Some(Summary { block, time_in, .. }) = self.summary.take() {
            let rank = |&phase: &Phase| (time_in[phase as usize], phase == block.phase);
            let phase = Phase::ALL.into_iter().max_by_key(rank).unwrap_or(block.phase);
            self.blocks.push(Block { phase, ..block });
        }
    }

    pub fn into_columns(mut self, mut id_of: impl FnMut(WorkId) -> u32) -> Columns {
        self.keep_recent(0);
        let mut columns = Columns::default();
        let mut end = 0;
        for block in &self.blocks {
            columns.gap.push(block.start - std::mem::replace(&mut end, block.end));
            columns.length.push(block.end - block.start);
            columns.phase.push(block.phase as u8);
            columns.work.push(block.work.map(&mut id_of));
            columns.late.push(block.late);
            columns.count.push(block.count);
            columns.idle.push(block.idle);
            columns.work_time.push(if block.count > 1 { block.work_time } else { 0 });
        }
        columns
    }
}
