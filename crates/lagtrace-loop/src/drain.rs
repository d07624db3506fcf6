//! Ticks and microtasks, which run after every callback.

use std::rc::Rc;

use lagtrace_recorder::{Ready, kind};

use crate::handle::Loop;
use crate::state::drain::Queue;

impl Loop {
    /// Runs `callback` after the current one, before any microtask, like `process.nextTick`.
    #[track_caller]
    pub fn next_tick(&self, callback: impl FnOnce(&Loop) + 'static) {
        self.0.drain.ticks.borrow_mut().push_back(self.once(kind::TICK, callback));
        self.0.drain.queued.set(true);
    }

    /// Runs `callback` after the current one and the ticks, like a promise job.
    #[track_caller]
    pub fn queue_microtask(&self, callback: impl FnOnce(&Loop) + 'static) {
        self.0.drain.microtasks.borrow_mut().push_back(self.once(kind::MICROTASK, callback));
        self.0.drain.queued.set(true);
    }

    /// Has `hook` called in every drain, so that a language runtime can empty queues of its own.
    /// The hook names each job that it runs with [`continue_as`](Self::continue_as).
    pub fn set_drain_hook(&self, hook: impl Fn(&Loop) + 'static) {
        self.0.drain.hook.replace(Some(Rc::new(hook)));
    }

    /// Puts off the drain after the current callback until the next callback of this phase has
    /// run, or the phase ends. Node does so after a callback whose exception was handled.
    pub fn postpone_drain(&self) {
        self.0.drain.skip_next.set(true);
    }

    /// Says that the drain hook has left work, which waits for the end of the next callback or the
    /// start of a check phase with immediates in it. Node does so after a tick that threw.
    pub fn leave_drain_unfinished(&self) {
        self.0.drain.unfinished.set(true);
    }

    #[inline]
    pub(crate) fn is_drain_unfinished(&self) -> bool {
        self.0.drain.unfinished.get()
    }

    /// Runs ticks until there are none, then microtasks likewise, then the drain hook, and starts
    /// over if that queued more. The loop does this itself after every callback.
    #[inline]
    pub fn drain(&self) {
        let drain = &self.0.drain;
        drain.owed.set(false);
        drain.unfinished.set(false);
        loop {
            while drain.queued.get() && !self.is_stopping() {
                self.empty(&drain.ticks);
                self.empty(&drain.microtasks);
                drain.queued.set(self.is_stopping() || !drain.ticks.borrow().is_empty());
            }
            if self.is_stopping() {
                return;
            }
            let Some(hook) = drain.hook.borrow().clone() else { return };
            hook(self);
            if !drain.queued.get() {
                return;
            }
        }
    }

    fn empty(&self, queue: &Queue<Loop>) {
        while let Some(job) = self.next_unless_stopping(|| queue.borrow_mut().pop_front()) {
            self.call_as(job.name, Ready::Unknown, || job.call(self, ()));
        }
    }

    #[inline]
    pub(crate) fn drain_unless_postponed(&self) {
        if self.0.drain.skip_next.take() { self.0.drain.owed.set(true) } else { self.drain() }
    }

    #[inline]
    pub(crate) fn is_drain_postponed(&self) -> bool {
        self.0.drain.owed.get()
    }
}
