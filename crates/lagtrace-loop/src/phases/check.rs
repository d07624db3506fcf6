//! The check phase.

use lagtrace_recorder::{Phase, Ready, kind};

use crate::handle::Loop;
use crate::state::immediates::Queued;

/// A callback queued by [`Loop::set_immediate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Immediate(u64);

impl Loop {
    /// Runs `callback` in the next check phase, like `setImmediate`.
    #[inline]
    #[track_caller]
    pub fn set_immediate(&self, callback: impl FnOnce(&Loop) + 'static) -> Immediate {
        let callback = self.once(kind::IMMEDIATE, callback);
        let ready = self.0.trace.queued();
        let mut immediates = self.0.immediates.borrow_mut();
        let immediate = Immediate(immediates.front + immediates.queue.len() as u64);
        immediates.queue.push_back(Some(Queued { callback, ready, referenced: true }));
        immediates.referenced += 1;
        self.0.liveness.hold();
        immediate
    }

    #[inline]
    pub(crate) fn run_check(&self) {
        if !self.any_immediates() {
            return;
        }
        self.phase(Phase::Check, || {
            if self.is_drain_unfinished() {
                self.drain();
            }
            self.run_immediates();
            // When the last one threw, Node takes up the newer immediates before it drains.
            while self.is_drain_postponed() && self.any_immediates() && !self.is_stopping() {
                self.run_immediates();
            }
        });
    }

    #[inline]
    fn any_immediates(&self) -> bool {
        !self.0.immediates.borrow().queue.is_empty()
    }

    /// Runs the immediates that are queued now; later ones wait a turn.
    #[inline]
    fn run_immediates(&self) {
        let queued = self.0.immediates.borrow().queue.len();
        for _ in (0..queued).take_while(|_| !self.is_stopping()) {
            if let Some(Queued { callback, ready, referenced }) = self.pop_immediate() {
                // One that lets poll wait is not late for having waited.
                self.run_once(callback, if referenced { ready } else { Ready::Unknown });
            }
        }
    }

    #[inline]
    fn pop_immediate(&self) -> Option<Queued<Loop>> {
        let mut immediates = self.0.immediates.borrow_mut();
        immediates.front += 1;
        let queued = immediates.queue.pop_front()??;
        if queued.referenced {
            immediates.referenced -= 1;
            self.0.liveness.release();
        }
        Some(queued)
    }
}

impl Immediate {
    /// Cancels the callback, unless it has already run.
    pub fn clear(self, ev: &Loop) {
        self.set_ref(ev, false);
        // Bound to a name, so that the closure's captures are dropped after the borrow ends.
        let _cleared = ev.0.immediates.borrow_mut().slot(self.0).and_then(Option::take);
    }

    /// Sets whether this immediate keeps the loop alive and keeps poll from waiting, as it does at first.
    pub fn set_ref(self, ev: &Loop, referenced: bool) {
        let mut immediates = ev.0.immediates.borrow_mut();
        let Some(Some(queued)) = immediates.slot(self.0) else { return };
        let was_referenced = queued.referenced;
        ev.0.liveness.set(&mut queued.referenced, referenced);
        immediates.referenced =
            immediates.referenced + usize::from(referenced) - usize::from(was_referenced);
    }
}
