//! The pending and close phases: callbacks whose result is known, but which must not run inside
//! the call that asked for it.

use std::collections::VecDeque;

use crate::callback::Once;
use crate::{Loop, Phase, Ready};

#[derive(Default)]
pub(crate) struct Deferred {
    pending: VecDeque<Once>,
    newly_closed: Vec<Once>,
    closing: VecDeque<Once>,
}

impl Deferred {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && !self.any_closing()
    }

    #[inline]
    fn any_closing(&self) -> bool {
        !self.newly_closed.is_empty() || !self.closing.is_empty()
    }

    /// libuv calls back first for the handle that was closed last, and programs can see that.
    fn begin_closing(&mut self) {
        self.closing.extend(self.newly_closed.drain(..).rev());
    }
}

impl Loop {
    pub(crate) fn defer_to_pending(&self, callback: Once) {
        self.0.liveness.hold();
        self.0.deferred.borrow_mut().pending.push_back(callback);
    }

    pub(crate) fn defer_to_close(&self, callback: Once) {
        self.0.liveness.hold();
        self.0.deferred.borrow_mut().newly_closed.push(callback);
    }

    #[inline]
    pub(crate) fn run_pending(&self) {
        if !self.0.deferred.borrow().pending.is_empty() {
            self.run_deferred(Phase::Pending, |deferred| &mut deferred.pending);
        }
    }

    #[inline]
    pub(crate) fn run_close(&self) {
        if !self.0.deferred.borrow().any_closing() {
            return;
        }
        self.0.deferred.borrow_mut().begin_closing();
        self.run_deferred(Phase::Close, |deferred| &mut deferred.closing);
    }

    /// Runs the callbacks that were queued when the phase began; later ones wait for its next run.
    fn run_deferred(&self, phase: Phase, queue: fn(&mut Deferred) -> &mut VecDeque<Once>) {
        let queued = queue(&mut self.0.deferred.borrow_mut()).len();
        self.phase(phase, || {
            for _ in 0..queued {
                let next = self
                    .next_unless_stopping(|| queue(&mut self.0.deferred.borrow_mut()).pop_front());
                let Some(callback) = next else { break };
                self.0.liveness.release();
                callback.run(self, Ready::Unknown);
            }
        });
    }
}
