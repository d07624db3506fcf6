mod blocked;
mod memory;
mod modules;
mod poll_state;
mod running;
mod rust_symbol;
mod snapshot;
mod symbols;
mod unwind;

pub(crate) use running::Subscription;
pub(crate) use snapshot::Snapshot;
pub(crate) use symbols::Symbols;

use super::{PollState, StackBase};
use blocked::BlockedThread;
use poll_state::PollStateReader;
use running::CpuTimer;

/// Made on a thread, and then used by the watchdog to look at that thread.
pub(crate) struct ThreadProbe {
    poll_state: Option<PollStateReader>,
    blocked: Option<BlockedThread>,
    timer: Option<CpuTimer>,
}

impl ThreadProbe {
    /// What this system does not allow is told to `caveat`.
    pub fn new(
        stack_base: &StackBase,
        mut caveat: impl FnMut(&str),
    ) -> (Self, Option<Subscription>) {
        let poll_state = PollStateReader::new();
        if poll_state.is_none() {
            caveat(
                "Tokio's current task could not be read, so a stall may be a run of short polls.",
            );
        }
        let blocked = BlockedThread::new(stack_base.clone())
            .inspect_err(|error| {
                caveat(&format!("Stacks of blocked threads were not sampled: {error}."))
            })
            .ok();
        let (timer, subscription) = CpuTimer::new(stack_base.clone())
            .inspect_err(|error| {
                caveat(&format!("Stacks of running threads were not sampled: {error}."))
            })
            .ok()
            .unzip();
        (Self { poll_state, blocked, timer }, subscription)
    }

    pub fn poll_state(&self) -> Option<PollState> {
        self.poll_state.as_ref()?.read()
    }

    /// Gives the snapshot of a blocked thread at once. A running thread delivers its own within a
    /// few milliseconds, and marks its current poll if asked to.
    pub fn request_snapshot(&mut self, mark_poll: bool) -> Option<Snapshot> {
        let snapshot = self.blocked.as_mut().and_then(BlockedThread::snapshot);
        if let (None, Some(timer)) = (&snapshot, &self.timer) {
            timer.request(mark_poll);
        }
        snapshot
    }

    /// What a running thread has delivered since the last call: a snapshot, and the budget that
    /// was left if it marked its poll.
    pub fn delivery(&mut self) -> Option<(Snapshot, Option<u8>)> {
        self.timer.as_ref()?.collect()
    }
}
