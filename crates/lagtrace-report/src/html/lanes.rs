//! The timeline's lanes, as the scripts get them.

use lagtrace_analysis::{Block, LoopProfile, Tracks};
use serde::{Serialize, Serializer};

use super::works::Works;

pub struct Lane<'a> {
    on: &'a LoopProfile,
    /// The report's number for each work that the blocks name.
    works: Vec<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rows {
    start: u64,
    end: u64,
    /// The events before this moment were dropped.
    detail_from: u64,
    phases: Columns,
    callbacks: Columns,
    gc: Columns,
    pool: Vec<Columns>,
}

/// Blocks by their fields, which packs and loads much better. `js/data.js` unpacks them.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Columns {
    /// From the end of the block before.
    gap: Vec<u64>,
    length: Vec<u64>,
    phase: Vec<u8>,
    work: Vec<Option<u32>>,
    late: Vec<u64>,
    count: Vec<u32>,
    idle: Vec<u64>,
    work_time: Vec<u64>,
}

pub fn lane<'a>(on: &'a LoopProfile, works: &mut Works) -> Lane<'a> {
    let Tracks { callbacks, pool, works: named, .. } = &on.tracks;
    let mut numbers = vec![None; named.len()];
    for work in callbacks.iter().chain(pool.iter().flatten()).filter_map(|block| block.work) {
        numbers[work as usize].get_or_insert_with(|| works.id(&named[work as usize], on));
    }
    Lane { on, works: numbers.into_iter().map(Option::unwrap_or_default).collect() }
}

/// Only one lane's columns are in memory at a time.
impl Serialize for Lane<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (LoopProfile { start, end, tracks, .. }, works) = (self.on, &self.works);
        let rows = Rows {
            start: *start,
            end: *end,
            detail_from: tracks.detail_from,
            phases: columns(&tracks.phases, works),
            callbacks: columns(&tracks.callbacks, works),
            gc: columns(&tracks.gc, works),
            pool: tracks.pool.iter().map(|row| columns(row, works)).collect(),
        };
        rows.serialize(out)
    }
}

fn columns(blocks: &[Block], works: &[u32]) -> Columns {
    let (mut columns, mut end) = (Columns::default(), 0);
    for block in blocks {
        let (gap, length) =
            (block.start.saturating_sub(end), block.end.saturating_sub(block.start));
        end += gap + length;
        columns.gap.push(gap);
        columns.length.push(length);
        columns.phase.push(block.phase as u8);
        columns.work.push(block.work.map(|work| works[work as usize]));
        columns.late.push(block.late);
        columns.count.push(block.count);
        columns.idle.push(length.saturating_sub(block.busy));
        columns.work_time.push(if block.count > 1 { block.work_time } else { 0 });
    }
    columns
}
