//! One loop's rows of a timeline.

use std::sync::Arc;

use lagtrace_format::Work;
use rustc_hash::FxHashMap;

use super::block::Block;
use super::thinning::{Plan, Share};

/// The blocks of each row are in order of time, and do not overlap.
#[derive(Clone, Debug, Default)]
pub struct Tracks {
    /// The events before this moment were dropped.
    pub detail_from: u64,
    /// The visits to phases.
    pub phases: Vec<Block>,
    /// The callbacks.
    pub callbacks: Vec<Block>,
    /// The garbage collections.
    pub gc: Vec<Block>,
    /// The jobs of the worker pool, in as many rows as ran at once.
    pub pool: Vec<Vec<Block>>,
    /// How many slices the blocks stand for.
    pub(crate) slice_count: usize,
    /// What the blocks name.
    pub works: Vec<Arc<Work>>,
}

impl Tracks {
    pub(crate) fn is_empty(&self) -> bool {
        self.slice_count == 0
    }

    pub(crate) fn block_count(&self) -> usize {
        let rows = [&self.phases, &self.callbacks, &self.gc].into_iter().chain(&self.pool);
        rows.map(Vec::len).sum()
    }

    pub(crate) fn rows(&mut self) -> impl Iterator<Item = (&mut Vec<Block>, Share)> {
        let minor = self.pool.iter_mut().chain([&mut self.gc]).map(|row| (row, Share::Minor));
        minor.chain([(&mut self.callbacks, Share::Callbacks), (&mut self.phases, Share::Phases)])
    }

    /// For a loop that has run for `length`.
    pub(crate) fn thin(&mut self, plan: &Plan, length: u64) {
        for (row, share) in self.rows() {
            let blocks = std::mem::take(row);
            plan.thin((&blocks, 0..blocks.len()), share, length, row);
            row.shrink_to_fit();
        }
    }

    /// Numbers the blocks' works anew. `work_of` says what each number has stood for.
    pub(crate) fn name_works(&mut self, work_of: impl Fn(u32) -> Arc<Work>) {
        let (mut works, mut numbers) = (Vec::new(), FxHashMap::default());
        for work in self.rows().flat_map(|(row, _)| row).filter_map(|block| block.work.as_mut()) {
            *work = *numbers.entry(*work).or_insert_with(|| {
                works.push(work_of(*work));
                works.len() as u32 - 1
            });
        }
        self.works = works;
    }
}
