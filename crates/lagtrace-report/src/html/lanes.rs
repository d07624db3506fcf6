//! The timeline's lanes, as the scripts get them.

use lagtrace_analysis::{Block, LoopProfile};
use serde::Serialize;

use super::works::Works;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Lane {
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

pub fn lane(on: &LoopProfile, works: &mut Works) -> Lane {
    let tracks = &on.tracks;
    let mut ids = vec![None; tracks.works.len()];
    let mut id_of = |work: u32| {
        *ids[work as usize].get_or_insert_with(|| works.id(&tracks.works[work as usize], on))
    };
    Lane {
        start: on.start,
        end: on.end,
        detail_from: tracks.detail_from,
        phases: columns(&tracks.phases, &mut id_of),
        callbacks: columns(&tracks.callbacks, &mut id_of),
        gc: columns(&tracks.gc, &mut id_of),
        pool: tracks.pool.iter().map(|row| columns(row, &mut id_of)).collect(),
    }
}

fn columns(blocks: &[Block], mut id_of: impl FnMut(u32) -> u32) -> Columns {
    let (mut columns, mut end) = (Columns::default(), 0);
    for block in blocks {
        let (gap, length) =
            (block.start.saturating_sub(end), block.end.saturating_sub(block.start));
        end += gap + length;
        columns.gap.push(gap);
        columns.length.push(length);
        columns.phase.push(block.phase as u8);
        columns.work.push(block.work.map(&mut id_of));
        columns.late.push(block.late);
        columns.count.push(block.count);
        columns.idle.push(length.saturating_sub(block.busy));
        columns.work_time.push(if block.count > 1 { block.work_time } else { 0 });
    }
    columns
}
