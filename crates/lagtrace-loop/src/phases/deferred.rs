//! The pending and close phases: callbacks whose result is known, but which must not run inside
//! the call that asked for it.

use std::collections::VecDeque;

use lagtrace_recorder::{Phase, Ready};

use crate::handle::Loop;
use crate::state::callback::Once;
use crate::state::deferred::Deferred;

type Queue = VecDeque<Once<Loop>>;

impl Loop {
    /// Keeps the loop alive until its next close phase, as every handle that libuv closes does.
    pub fn await_close_phase(&self) {
        self.0.liveness.set(&mut self.0.deferred.borrow_mut().awaits_close_phase, true);
    }

    pub(crate) fn defer_to_pending(&self, callback: Once<Loop>) {
        self.0.liveness.hold();
        self.0.deferred.borrow_mut().pending.push_back(callback);
    }

    pub(crate) fn defer_to_close(&self, callback: Once<Loop>) {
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
        self.0.liveness.set(&mut self.0.deferred.borrow_mut().awaits_close_phase, false);
        self.0.deferred.borrow_mut().begin_closing();
        self.run_deferred(Phase::Close, |deferred| &mut deferred.closing);
    }

    /// Runs the callbacks that were queued when the phase began; later ones wait for its next run.
    fn run_deferred(&self, phase: Phase, queue: fn(&mut Deferred<Loop>) -> &mut Queue) {
        let queued = queue(&mut self.0.deferred.borrow_mut()).len();
        self.phase(phase, || {
            for _ in 0..queued {
                let next = self
                    .next_unless_stopping(|| queue(&mut self.0.deferred.borrow_mut()).pop_front());
                let Some(callback) = next else { break };
                self.0.liveness.release();
                self.run_once(callback, Ready::Unknown);
            }
        });
    }
}
