//! How callbacks get their names, and how every phase runs them.

use std::any::type_name;
use std::cell::RefCell;
use std::rc::Rc;

use lagtrace_recorder::{Phase, Ready, RequestId, WorkId};

use crate::handle::Loop;
use crate::state::callback::{Name, Once, Repeating};
use crate::state::spans::{self, CallbackSpan};

impl Loop {
    /// Names the callbacks that `schedule` schedules `work`, instead of by their Rust file and line.
    /// This is for a language runtime, whose callbacks have sites of their own.
    #[inline]
    pub fn with_work<T>(&self, work: WorkId, schedule: impl FnOnce() -> T) -> T {
        self.0.trace.with_work(work, schedule)
    }

    /// Ends the current callback in the trace, if there is one, and records what follows as `work`.
    /// A language runtime calls it before its entry script, each tick and each event listener.
    #[inline]
    pub fn continue_as(&self, work: WorkId) {
        self.continue_for(work, self.request());
    }

    /// The same, for the request that queued it.
    #[inline]
    pub fn continue_for(&self, work: WorkId, request: Option<RequestId>) {
        self.0.trace.start(work, Ready::Unknown, request);
    }

    /// Names a callback of type `F` by the line that schedules it.
    #[inline]
    #[track_caller]
    pub(crate) fn name<F>(&self, kind: &'static str) -> Name {
        Name {
            work: self.0.trace.work(kind, type_name::<F>()),
            span: CallbackSpan::new(kind),
            request: self.request(),
        }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn once<F>(&self, kind: &'static str, callback: F) -> Once<Loop>
    where
        F: FnOnce(&Loop) + 'static,
    {
        Once::new(self.name::<F>(kind), |ev, ()| callback(ev))
    }

    #[track_caller]
    pub(crate) fn once_with<A: 'static, F>(&self, kind: &'static str, callback: F) -> Once<Loop, A>
    where
        F: FnOnce(&Loop, A) + 'static,
    {
        Once::new(self.name::<F>(kind), callback)
    }

    #[track_caller]
    pub(crate) fn repeating<F>(
        &self,
        kind: &'static str,
        callback: F,
    ) -> Repeating<dyn FnMut(&Loop)>
    where
        F: FnMut(&Loop) + 'static,
    {
        let name = self.name::<F>(kind).without_request();
        Repeating { name, closure: Rc::new(RefCell::new(callback)) }
    }

    pub(crate) fn return_to_program(&self) {
        self.0.trace.enter(Phase::Main);
        match self.0.program.get() {
            Some(work) => self.continue_as(work),
            None => self.0.trace.take_over(),
        }
    }

    /// Runs `callbacks` as the given phase.
    #[inline]
    pub(crate) fn phase(&self, phase: Phase, callbacks: impl FnOnce()) {
        self.0.trace.enter(phase);
        spans::in_phase(phase, || {
            callbacks();
            if self.is_drain_postponed() {
                self.drain();
            }
        });
    }

    /// Takes the next piece of work, unless the loop is stopping. Any borrow that `take` makes has
    /// ended by the time the work runs.
    #[inline]
    pub(crate) fn next_unless_stopping<T>(&self, take: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.is_stopping() { None } else { take() }
    }

    /// Runs one callback and the drain after it.
    #[inline]
    pub(crate) fn dispatch(&self, name: Name, ready: Ready, callback: impl FnOnce()) {
        self.call_as(name, ready, callback);
        self.drain_unless_postponed();
    }

    /// Runs one callback.
    #[inline]
    pub(crate) fn call_as(&self, name: Name, ready: Ready, callback: impl FnOnce()) {
        self.0.trace.start(name.work, ready, name.request);
        name.span.in_scope(callback);
    }

    #[inline]
    pub(crate) fn run_once(&self, callback: Once<Loop>, ready: Ready) {
        self.dispatch(callback.name, ready, || callback.call(self, ()));
    }

    pub(crate) fn run_repeating(&self, callback: &Repeating<dyn FnMut(&Loop)>) {
        self.dispatch(callback.name, Ready::Unknown, || callback.closure.borrow_mut()(self));
    }
}
