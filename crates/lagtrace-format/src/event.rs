//! What can happen on a loop.

use std::num::NonZeroU32;

use crate::{SiteId, StackId, TextId, WorkId};

/// A part of a loop's turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Phase {
    /// The entry script, before the first turn.
    Main,
    /// Timers that are due.
    Timers,
    /// I/O results that were put off.
    Pending,
    /// Idle handles.
    Idle,
    /// Prepare handles.
    Prepare,
    /// Sockets that are ready and pool jobs that have finished.
    Poll,
    /// Immediates.
    Check,
    /// Close callbacks.
    Close,
    /// The one phase of a worker that polls tasks.
    Run,
    /// A phase that a later release has added.
    #[cfg_attr(feature = "serde", serde(other))]
    Other,
}

impl Phase {
    /// Every phase, in the order of its number.
    pub const ALL: [Self; 10] = [
        Self::Main,
        Self::Timers,
        Self::Pending,
        Self::Idle,
        Self::Prepare,
        Self::Poll,
        Self::Check,
        Self::Close,
        Self::Run,
        Self::Other,
    ];

    /// The phase with this number in a trace.
    #[inline]
    pub(crate) fn numbered(number: u64) -> Self {
        Self::ALL.get(number as usize).copied().unwrap_or(Self::Other)
    }

    /// The name that reports use.
    pub fn name(self) -> &'static str {
        ["main", "timers", "pending", "idle", "prepare", "poll", "check", "close", "run", "other"]
            [self as usize]
    }
}

impl std::fmt::Display for Phase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

/// Since when a callback could have run. With a known time it can be a victim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ready {
    /// Nobody knows, or the callback is part of a drain.
    Unknown,
    /// Queued, woken or completed at this time.
    Since(u64),
    /// A timer.
    Timer {
        /// When it was due.
        deadline: u64,
        /// The nanoseconds it was set for.
        period: u64,
    },
}

impl Ready {
    /// When it could have run, if that is known.
    #[inline]
    pub fn time(self) -> Option<u64> {
        match self {
            Self::Unknown => None,
            Self::Since(time) | Self::Timer { deadline: time, .. } => Some(time),
        }
    }
}

/// Tells apart the requests of one loop, or of one group of loops. The numbers wrap around.
pub type RequestId = NonZeroU32;

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its reply was written whole.
    Answered,
    /// Its connection or stream closed first.
    Aborted,
    /// It was answered with a stream that stays open, such as a WebSocket or an event stream. It
    /// ends with the head of that reply.
    Opened,
    /// It is work that the program has named, such as a job from a queue, and nobody gets a reply.
    Job,
}

/// The route of the requests whose own did not fit.
pub const OTHER_ROUTES: &str = "(other routes)";

impl Outcome {
    /// Every outcome, in the order of its number.
    pub const ALL: [Self; 4] = [Self::Answered, Self::Aborted, Self::Opened, Self::Job];
}

/// A request that is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// Which one it is.
    pub id: RequestId,
    /// A method and a template, or the name that the program gave it.
    pub route: TextId,
    /// When its first byte reached the kernel.
    pub arrived: u64,
    /// When the last of its reply was written.
    pub ended: u64,
    /// The reply's status, or 0 if none was sent.
    pub status: u16,
    /// How it ended.
    pub outcome: Outcome,
}

/// One thing that happened.
///
/// At each instant a loop is waiting, in its own code, or in one callback. `Enter`, `Wait`,
/// `Start`, `End` and `Finish` end that state and begin the next. The other events leave it as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The loop's own code runs, in this phase. A phase with nothing in it need not be entered.
    Enter(Phase),
    /// The loop has nothing to do and waits. The end of a wait is a turn.
    Wait,
    /// A callback starts, in the current phase.
    Start {
        /// Its kind and site.
        work: WorkId,
        /// Since when it could have run.
        ready: Ready,
    },
    /// The loop's own code runs again, in the current phase.
    End,
    /// The loop ends, and its recording with it.
    Finish,
    /// Work that was waiting goes on inside the running callback, as when a task's sleep ends.
    Resumed {
        /// Its kind and site.
        work: WorkId,
        /// Since when it could have gone on.
        ready: Ready,
    },
    /// Garbage collection takes the thread.
    GcStart,
    /// Garbage collection gives it back.
    GcEnd,
    /// The program enters one of its own named spans.
    SpanEnter(SiteId),
    /// The program leaves its innermost span.
    SpanExit,
    /// A job of the worker pool has finished.
    Job {
        /// Its kind and site.
        work: WorkId,
        /// When it was handed to the pool.
        queued: u64,
        /// When a thread took it.
        started: u64,
        /// When that thread was done.
        finished: u64,
    },
    /// A job of the worker pool, which did not wait, has finished. Its stack could not be named when
    /// it was written. The reader gives it as a `Job` at the stack's innermost line of the user's.
    SampledJob {
        /// Where it was found.
        stack: StackId,
        /// For how long it ran.
        ran: u64,
    },
    /// Running totals for the loop's thread, in nanoseconds, kept to the microsecond.
    Usage {
        /// Time on a CPU.
        cpu: u64,
        /// Time spent waiting for a CPU.
        runnable: u64,
    },
    /// Where the thread is.
    Sample {
        /// Its stack, if it has one.
        stack: Option<StackId>,
        /// It is working off a queue of short jobs that refills itself.
        churning: bool,
        /// The busy time that the sample stands for, kept to the microsecond. With 0 it speaks
        /// for the time around it in the same callback.
        weight: u64,
        /// The request whose code this is, if that is known.
        request: Option<RequestId>,
    },
    /// Memory that was allocated at a stack and is still in use.
    Allocation {
        /// Where it was allocated.
        stack: StackId,
        /// How much, estimated from samples.
        bytes: u64,
    },
    /// The rest of the running callback works for this request, or for none.
    Serving(Option<RequestId>),
    /// This request's code runs at this instant. It took over at some time since the last event
    /// that named a request.
    Seen(RequestId),
    /// A request is over. This and the next two are written to [`Lane::Requests`](crate::Lane).
    Request(Request),
    /// The route of a request that is not over yet.
    Routed {
        /// Which one it is.
        request: RequestId,
        /// Its route so far.
        route: TextId,
    },
    /// The W3C trace id of the request that is over in the next event.
    TraceId([u8; 16]),
    /// The wall clock shows this many nanoseconds since 1970, after a step or a drift.
    WallClock(u64),
    /// The process's cgroup has used up its CPU time, and is held back at this moment.
    Throttled {
        /// Its limit, in thousandths of a CPU.
        millicpus: u32,
    },
    /// The whole process is stopped from now, for this many nanoseconds.
    Paused(u64),
    /// A sentence on what could not be measured.
    Caveat(TextId),
    /// The process still exists.
    Alive,
    /// Made by the reader: events are missing from here on. Those after them begin in this phase.
    Gap(Option<Phase>),
}

/// An event with its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// When it happened.
    pub at: u64,
    /// The loop looked for new work just before.
    pub turn: bool,
    /// What happened.
    pub event: Event,
}
