//! The queues of the pending and close phases.

use std::collections::VecDeque;

use super::callback::Once;

pub struct Deferred<L> {
    pub pending: VecDeque<Once<L>>,
    pub newly_closed: Vec<Once<L>>,
    pub closing: VecDeque<Once<L>>,
    /// Something was closed that has no callback.
    pub awaits_close_phase: bool,
}

impl<L> Deferred<L> {
    pub fn new() -> Self {
        Self {
            pending: VecDeque::new(),
            newly_closed: Vec::new(),
            closing: VecDeque::new(),
            awaits_close_phase: false,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && !self.any_closing()
    }

    #[inline]
    pub fn any_closing(&self) -> bool {
        self.awaits_close_phase || !self.newly_closed.is_empty() || !self.closing.is_empty()
    }

    /// libuv calls back first for the handle that was closed last, and programs can see that.
    pub fn begin_closing(&mut self) {
        self.closing.extend(self.newly_closed.drain(..).rev());
    }
}
