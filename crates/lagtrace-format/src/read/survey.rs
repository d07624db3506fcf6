//! What the heads of a trace's segments tell, without reading their events.

use super::segment::{SegmentReader, Unopened};
use crate::folder::is_locked;
use crate::layout::{TICK, state};
use crate::{Clocks, Folder, SegmentFile};

impl Folder {
    /// Whether a recorder had to stop because it could not write.
    pub fn ran_out_of_room(&self) -> bool {
        let segments = self.segments().unwrap_or_default();
        let mut opened =
            segments.iter().filter_map(|file| SegmentReader::open(self.path_of(file), 0).ok());
        opened.any(|(segment, _)| segment.header.state == state::FAILED)
    }

    /// Whether a loop's process was killed, or crashed. It then seals none of its last segments.
    pub fn was_cut_off(&self) -> bool {
        let is_sealed = |file: &SegmentFile| {
            let opened = SegmentReader::open(self.path_of(file), 0);
            opened.is_ok_and(|(segment, _)| segment.header.state == state::SEALED)
        };
        let segments = self.segments().unwrap_or_default();
        let mut loops = segments.chunk_by(|a, b| a.loop_id == b.loop_id);
        !self.has_ended() && loops.any(|files| !files.iter().rev().any(is_sealed))
    }

    /// How far to read so that dropping the [spent](crate::LoopReader::take_spent) segments
    /// takes about `bytes` off its [load](Self::load). `None` if no segment could go.
    pub fn time_that_frees(&self, bytes: u64, clocks: &Clocks) -> Option<u64> {
        let segments = self.segments().ok()?;
        let is_same_lane =
            |a: &SegmentFile, b: &SegmentFile| (&a.loop_id, a.lane) == (&b.loop_id, b.lane);
        let mut droppable = Vec::new();
        for lane in segments.chunk_by(is_same_lane) {
            let mut paths: Vec<_> = lane.iter().map(|segment| self.path_of(segment)).collect();
            paths.pop_if(|last| {
                matches!(SegmentReader::open(last.clone(), 0), Err(Unopened::Blank))
            });
            let last_if_ended = paths.last().filter(|last| !is_locked(last));
            for (index, path) in paths.iter().enumerate() {
                // A segment is spent when the next has ended, which is where the one after begins.
                if let Some(later) = paths.get(index + 2).or(last_if_ended)
                    && let (Ok((_, preamble)), Ok(file)) =
                        (SegmentReader::open(later.clone(), 0), path.metadata())
                {
                    let shift = clocks.shift_of(preamble.info.clock);
                    droppable
                        .push(((preamble.shifted(shift).time + 1) * TICK, self.load_of(&file)));
                }
            }
        }
        droppable.sort_unstable();
        let mut freed = 0;
        let is_enough = |&&(_, size): &&(u64, u64)| {
            freed += size;
            freed >= bytes
        };
        droppable.iter().find(is_enough).or(droppable.last()).map(|&(time, _)| time)
    }
}
