use lagtrace_recorder::Site;

use super::{PollState, Stack, StackBase};

pub(crate) struct ThreadProbe;
pub(crate) struct Subscription;
#[derive(Default)]
pub(crate) struct Symbols;

impl ThreadProbe {
    pub fn new(_: &StackBase, mut caveat: impl FnMut(&str)) -> (Self, Option<Subscription>) {
        caveat("Stacks of Tokio workers are sampled only on x86-64 Linux.");
        (Self, Some(Subscription))
    }

    pub fn poll_state(&self) -> Option<PollState> {
        None
    }

    pub fn request_stack(&mut self, _mark_poll: bool) -> Option<Stack> {
        None
    }

    pub fn delivered_stack(&mut self) -> Option<Stack> {
        None
    }
}

impl Symbols {
    pub fn frames(&mut self, _addresses: &[u64]) -> Vec<Site> {
        Vec::new()
    }
}

pub(crate) fn at_exit(_handler: extern "C" fn()) {}
