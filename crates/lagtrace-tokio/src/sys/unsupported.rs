//! Stands in where a thread cannot be looked at.

use lagtrace_recorder::Site;

use super::{PollState, StackBase};

pub(crate) struct ThreadProbe;
pub(crate) struct Snapshot;
pub(crate) struct Subscription;
#[derive(Default)]
pub(crate) struct Symbols;

impl ThreadProbe {
    pub fn new(_: &StackBase, mut caveat: impl FnMut(&str)) -> (Self, Option<Subscription>) {
        caveat("Stacks of Tokio workers are sampled only on x86-64 Linux.");
        (Self, None)
    }

    pub fn poll_state(&self) -> Option<PollState> {
        None
    }

    pub fn request_snapshot(&mut self, _mark_poll: bool) -> Option<Snapshot> {
        None
    }

    pub fn delivery(&mut self) -> Option<(Snapshot, Option<u8>)> {
        None
    }
}

impl Symbols {
    pub fn frames(&mut self, _: &Snapshot) -> Vec<Site> {
        Vec::new()
    }
}
