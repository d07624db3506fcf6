//! Phases and callbacks as `tracing` spans. Without the `tracing` feature this compiles to nothing.

pub use self::chosen::{CallbackSpan, in_phase};

#[cfg(feature = "tracing")]
mod chosen {
    use std::panic::Location;

    use lagtrace_recorder::Phase;
    use tracing::trace_span;

    #[derive(Clone, Copy)]
    pub struct CallbackSpan {
        kind: &'static str,
        location: &'static Location<'static>,
    }

    impl CallbackSpan {
        #[inline]
        #[track_caller]
        pub fn new(kind: &'static str) -> Self {
            Self { kind, location: Location::caller() }
        }

        #[inline]
        pub fn in_scope(self, callback: impl FnOnce()) {
            let (kind, file, line) = (self.kind, self.location.file(), self.location.line());
            trace_span!(target: "lagtrace_loop", "callback", kind, file, line).in_scope(callback);
        }
    }

    #[inline]
    pub fn in_phase(phase: Phase, callbacks: impl FnOnce()) {
        trace_span!(target: "lagtrace_loop", "phase", name = phase.name()).in_scope(callbacks);
    }
}

#[cfg(not(feature = "tracing"))]
mod chosen {
    use lagtrace_recorder::Phase;

    #[derive(Clone, Copy)]
    pub struct CallbackSpan;

    impl CallbackSpan {
        #[inline(always)]
        pub fn new(_kind: &'static str) -> Self {
            Self
        }

        #[inline(always)]
        pub fn in_scope(self, callback: impl FnOnce()) {
            callback();
        }
    }

    #[inline(always)]
    pub fn in_phase(_phase: Phase, callbacks: impl FnOnce()) {
        callbacks();
    }
}
