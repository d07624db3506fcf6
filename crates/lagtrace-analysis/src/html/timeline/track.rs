//! One row of the timeline, which turns any number of slices into a bounded number of blocks.
//!
//! A slice stays a block of its own if it spans a *cut*, or is among the neighbours of an *edge*.
//! The others between two cuts become one summary.

use std::collections::VecDeque;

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
}

impl Block {
    #[inline]
    pub fn single(start: u64, end: u64, phase: Phase) -> Self {
        Self { start, end, phase, work: None, late: 0, count: 1, idle: 0 }
    }

    /// The same slice as a run of `work`, which had been ready for `late`.
    #[inline]
    pub fn of(self, work: WorkId, late: u64) -> Self {
        Self { work: Some(work), late, ..self }
    }
}

/// Blocks by their fields, which packs and loads much better. `js/data.js` unpacks them.
#[derive(Default, Serialize)]
pub struct Columns {
    /// From the end of the block before.
    gap: Vec<u64>,
    length: Vec<u64>,
    phase: Vec<u8>,
    work: Vec<Option<u32>>,
    late: Vec<u64>,
    count: Vec<u64>,
    idle: Vec<u64>,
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
    edges: Vec<u64>,
    neighbours: usize,
    /// The latest slices, which an edge may yet come close to.
    recent: VecDeque<Block>,
    /// How many of the next slices are neighbours of the last edge.
    to_keep: usize,
    summary: Option<Summary>,
    blocks: Vec<Block>,
    end: u64,
}

impl Track {
    /// Keeps `neighbours` slices on each side of each edge.
    pub fn new(mut cuts: Vec<u64>, mut edges: Vec<u64>, neighbours: usize) -> Self {
        cuts.sort_unstable_by(|a, b| b.cmp(a));
        edges.sort_unstable_by(|a, b| b.cmp(a));
        Self { cuts, edges, neighbours, ..Self::default() }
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
        if pass(&mut self.edges, slice.end).is_some() {
            self.keep_recent();
            // This slice, and a victim that starts right at its end.
            self.to_keep = self.neighbours + 2;
        }
        if self.to_keep > 0 {
            self.to_keep -= 1;
            return self.blocks.push(slice);
        }
        self.recent.push_back(slice);
        if self.recent.len() > self.neighbours
            && let Some(oldest) = self.recent.pop_front()
        {
            self.summarise(oldest);
        }
    }

    #[cold]
    fn keep_recent(&mut self) {
        self.end_summary();
        self.blocks.extend(self.recent.drain(..));
    }

    #[inline]
    fn summarise(&mut self, slice: Block) {
        if let Some(cut) = pass(&mut self.cuts, slice.end) {
            self.end_summary();
            if cut > slice.start {
                return self.blocks.push(slice);
            }
        }
        let length = slice.end - slice.start;
        let summary = match &mut self.summary {
            None => self.summary.insert(Summary {
                block: slice,
                longest: length,
                time_in: Default::default(),
            }),
            Some(summary) => {
                let block = &mut summary.block;
                block.idle += slice.start - block.end;
                (block.end, block.count, block.late) = (slice.end, block.count + 1, 0);
                if length > summary.longest {
                    (summary.longest, block.work) = (length, slice.work);
                }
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
        std::mem::take(&mut self.recent).into_iter().for_each(|slice| self.summarise(slice));
        self.end_summary();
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
        }
        columns
    }
}

/// Drops the moments up to `time`, and gives the latest of them.
#[inline]
fn pass(moments: &mut Vec<u64>, time: u64) -> Option<u64> {
    std::iter::from_fn(|| moments.pop_if(|moment| *moment <= time)).last()
}
