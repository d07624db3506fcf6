//! Lets an export see each stretch of time as the analysis passes it.

use lagtrace_format::{Names, Phase, Ready, Request, SiteId, WorkId};

/// What a [`Slice`] of time was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// The loop waited. Waits, `Loop` and `Callback` slices tile a loop's time.
    Wait,
    /// The loop's own code ran.
    Loop,
    /// A callback ran.
    Callback {
        /// Its kind and site.
        work: WorkId,
        /// Since when it could have run.
        ready: Ready,
    },
    /// Waiting work went on inside a callback, as when a task's sleep ends. It takes no time.
    Resumed {
        /// Its kind and site.
        work: WorkId,
        /// Since when it could have gone on.
        ready: Ready,
    },
    /// One visit to the slice's phase, around the callbacks in it.
    Phase,
    /// The busy part of one turn, around its phases.
    Turn,
    /// A garbage collection, inside any of the above.
    Gc,
    /// One of the program's own spans.
    Span(SiteId),
    /// A job ran on a thread of the pool.
    Job {
        /// Its kind and site.
        work: WorkId,
        /// When it was queued.
        queued: u64,
    },
    /// A request, from its arrival to its end. Requests overlap each other and everything else.
    Request {
        /// Its route, status and outcome.
        end: Request,
        /// How long its own code held a loop.
        running: u64,
        /// How long it waited for one.
        loop_wait: u64,
    },
}

/// A stretch of one loop's time. Moments count from the start of the trace.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    /// Index into [`Profile::loops`](crate::Profile::loops).
    pub loop_index: usize,
    /// When it began.
    pub start: u64,
    /// When it ended.
    pub end: u64,
    /// The loop's phase at its end.
    pub phase: Phase,
    /// What it was.
    pub activity: Activity,
}

impl Slice {
    /// The same with its moments counted from `origin`.
    pub(super) fn since(mut self, origin: u64) -> Self {
        let ready = match &mut self.activity {
            Activity::Job { queued, .. } => Some(queued),
            Activity::Callback { ready, .. } | Activity::Resumed { ready, .. } => match ready {
                Ready::Since(time) | Ready::Timer { deadline: time, .. } => Some(time),
                Ready::Unknown => None,
            },
            _ => None,
        };
        for time in ready.into_iter().chain([&mut self.start, &mut self.end]) {
            *time = time.saturating_sub(origin);
        }
        self
    }
}

/// Sees every slice, each some time after its end: an outer slice comes after those inside it.
pub trait Observer {
    /// Ids in the slice index `names`, and keep their meaning for the whole analysis.
    fn observe(&mut self, slice: Slice, names: &Names);
}

impl<F: FnMut(Slice, &Names)> Observer for F {
    fn observe(&mut self, slice: Slice, names: &Names) {
        self(slice, names);
    }
}
