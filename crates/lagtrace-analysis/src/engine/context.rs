//! What the trackers of all loops share.

use lagtrace_format::{Names, Ready};
use rustc_hash::FxHashMap;

use super::observer::{Activity, Observer, Slice};
use super::requests::{Register, Totals};
use super::stall_log::StallLog;
use super::tree::Tree;

/// A process, and a group of its loops that share their work.
pub type Group = ((u32, u32), u32);

#[derive(Default)]
pub struct Context<'a> {
    /// The start of the trace on the monotonic clock.
    pub origin: u64,
    pub threshold: u64,
    pub tree: Tree,
    pub stalls: StallLog,
    pub registers: Vec<Register>,
    pub register_of_group: FxHashMap<Group, usize>,
    pub routes: Totals,
    pub observer: Option<&'a mut dyn Observer>,
}

impl Context<'_> {
    /// `slice` has the times of the monotonic clock.
    #[inline(always)]
    pub fn observe(&mut self, names: &Names, slice: impl FnOnce() -> Slice) {
        if self.observer.is_some() {
            self.tell_observer(slice(), names);
        }
    }

    #[inline(never)]
    fn tell_observer(&mut self, mut slice: Slice, names: &Names) {
        let shift = |time: &mut u64| *time = time.saturating_sub(self.origin);
        shift(&mut slice.start);
        shift(&mut slice.end);
        if let Activity::Job { queued: time, .. }
        | Activity::Callback {
            ready: Ready::Since(time) | Ready::Timer { deadline: time, .. },
            ..
        }
        | Activity::Resumed {
            ready: Ready::Since(time) | Ready::Timer { deadline: time, .. },
            ..
        } = &mut slice.activity
        {
            shift(time);
        }
        if let Some(observer) = &mut self.observer {
            observer.observe(slice, names);
        }
    }
}
