//! How every phase runs its callbacks, and how a language runtime names its own.

use lagtrace_recorder::RequestId;

use crate::callback::Name;
use crate::{Loop, Phase, Ready, WorkId, spans};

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
        self.0.trace.start(name.work, ready, name.request);
        name.span.in_scope(callback);
        self.drain_unless_postponed();
    }
}
