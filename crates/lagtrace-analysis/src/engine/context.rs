//! What the trackers of one team share. Here a loop's index is its position in the team.

use super::observer::Slice;
use super::requests::{Register, Totals};
use super::sketch::Sketch;
use super::stall_log::StallLog;
use super::tree::Tree;

#[derive(Default)]
pub struct Context {
    /// The start of the trace on the monotonic clock.
    pub origin: u64,
    pub threshold: u64,
    /// The loops share their work, though there may be only one so far.
    pub is_group: bool,
    pub tree: Tree,
    pub stalls: StallLog,
    pub register: Register,
    pub routes: Totals,
    pub sketch: Option<Sketch>,
    /// Those that an observer has yet to see, if there is one.
    pub slices: Option<Vec<Slice>>,
}

impl Context {
    /// An observer has all loops in memory at once, and no use for the totals of sites and routes.
    #[inline]
    pub fn keeps_totals(&self) -> bool {
        self.slices.is_none()
    }

    /// `slice` has the times of the monotonic clock.
    #[inline(always)]
    pub fn observe(&mut self, slice: impl FnOnce() -> Slice) {
        if let Some(sketch) = &mut self.sketch {
            sketch.note(slice());
        } else if let Some(slices) = &mut self.slices {
            push_out_of_line(slices, slice());
        }
    }
}

#[inline(never)]
fn push_out_of_line(slices: &mut Vec<Slice>, slice: Slice) {
    slices.push(slice);
}
