//! The file I/O of a loop's lanes, left to another thread.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::mapping::Mapping;
use crate::{Folder, Lane, LoopInfo, SegmentFile};

/// A lane with an [`Upkeep`] begins with a segment of this size.
pub(super) const FIRST_BYTES: usize = 16 << 10;
/// Room beyond a segment's nominal size, enough for the definitions of the deepest stack.
const HEADROOM_BYTES: usize = 3 << 20;

pub(super) fn largest_segment(folder: &Folder) -> usize {
    (folder.max_bytes() / 8).clamp(16 << 10, 32 << 20) as usize
}

/// Makes a writer's next segment before it is needed, and closes its full ones.
///
/// Some other thread has to [`run`](Self::run) it every few milliseconds. A writer that gets ahead
/// of it does the work itself, since the only other choice is to lose events.
#[derive(Clone, Default)]
pub struct Upkeep(Arc<[Mutex<Chores>; Lane::ALL.len()]>);

/// A segment to be made.
pub(super) struct Order {
    pub folder: Folder,
    pub file: SegmentFile,
    pub reserved: usize,
}

impl Order {
    pub fn carry_out(&self) -> io::Result<Mapping> {
        let capacity = largest_segment(&self.folder) + HEADROOM_BYTES;
        Mapping::create(&self.folder, &self.file, self.reserved, capacity)
    }
}

#[derive(Default)]
struct Chores {
    order: Option<Order>,
    spare: Option<(Order, Mapping)>,
    full: Vec<Mapping>,
}

impl Upkeep {
    /// Does what the writers have asked for.
    pub fn run(&self) {
        for lane in Lane::ALL {
            let mut chores = self.chores(lane);
            // The lock is held meanwhile, so that the writer does not make the same file. It next
            // takes the lock when it needs that very file, and so never waits longer than it must.
            if let Some(order) = chores.order.take() {
                chores.spare = order.carry_out().ok().map(|mapping| (order, mapping));
            }
            let full = std::mem::take(&mut chores.full);
            drop(chores);
            full.into_iter().for_each(Mapping::seal);
        }
    }

    /// Orders the first segment of a lane that has no writer yet. Unless one comes,
    /// [`close`](Self::close) the lane.
    pub fn prepare(&self, folder: &Folder, info: &LoopInfo, lane: Lane) {
        let mut chores = self.chores(lane);
        if chores.spare.is_none() {
            let file = SegmentFile { loop_id: info.id(), lane, sequence: 0 };
            chores.order = Some(Order { folder: folder.clone(), file, reserved: FIRST_BYTES });
        }
    }

    pub(super) fn place(&self, order: Order) {
        let mut chores = self.chores(order.file.lane);
        chores.order = Some(order);
    }

    /// The spare segment, or else a new one.
    pub(super) fn take(&self, order: Order) -> io::Result<Mapping> {
        let mut chores = self.chores(order.file.lane);
        chores.order = None;
        match chores.spare.take() {
            Some((_, spare)) => Ok(spare),
            None => {
                chores.full.drain(..).for_each(Mapping::seal);
                order.carry_out()
            }
        }
    }

    pub(super) fn retire(&self, lane: Lane, full: Mapping) {
        self.chores(lane).full.push(full);
    }

    /// Leaves nothing of a lane that has ended.
    pub fn close(&self, lane: Lane) {
        let chores = std::mem::take(&mut *self.chores(lane));
        chores.full.into_iter().for_each(Mapping::seal);
        if let Some((order, _spare)) = chores.spare {
            let _ = std::fs::remove_file(order.folder.path_of(&order.file));
        }
    }

    fn chores(&self, lane: Lane) -> MutexGuard<'_, Chores> {
        self.0[lane as usize].lock().unwrap_or_else(PoisonError::into_inner)
    }
}
