//! The check phase.

use std::collections::VecDeque;

use crate::callback::Once;
use crate::{Loop, Phase, Ready, kind};

/// A callback queued by [`Loop::set_immediate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Immediate(u64);

struct Queued {
    callback: Once,
    ready: Ready,
    referenced: bool,
}

/// Immediates are numbered in order, so a handle is an offset into the queue.
#[derive(Default)]
pub(crate) struct Immediates {
    /// A cleared immediate leaves `None` in its place.
    queue: VecDeque<Option<Queued>>,
    front: u64,
    referenced: usize,
}

impl Immediates {
    /// Whether poll must not wait.
    #[inline]
    pub fn any_referenced(&self) -> bool {
        self.referenced > 0
    }

    pub fn referenced(&self) -> usize {
        self.referenced
    }

    fn slot(&mut self, immediate: Immediate) -> Option<&mut Option<Queued>> {
        let offset = immediate.0.checked_sub(self.front)?;
        self.queue.get_mut(usize::try_from(offset).ok()?)
    }
}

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
                callback.run(self, if referenced { ready } else { Ready::Unknown });
            }
        }
    }

    #[inline]
    fn pop_immediate(&self) -> Option<Queued> {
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
        let _cleared = ev.0.immediates.borrow_mut().slot(self).and_then(Option::take);
    }

    /// Sets whether this immediate keeps the loop alive and keeps poll from waiting, as it does at first.
    pub fn set_ref(self, ev: &Loop, referenced: bool) {
        let mut immediates = ev.0.immediates.borrow_mut();
        let Some(Some(queued)) = immediates.slot(self) else { return };
        let was_referenced = queued.referenced;
        ev.0.liveness.set(&mut queued.referenced, referenced);
        immediates.referenced =
            immediates.referenced + usize::from(referenced) - usize::from(was_referenced);
    }
}
