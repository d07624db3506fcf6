//! What can happen on a loop.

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
}

impl Phase {
    /// Every phase, in the order of its number.
    pub const ALL: [Self; 9] = [
        Self::Main,
        Self::Timers,
        Self::Pending,
        Self::Idle,
        Self::Prepare,
        Self::Poll,
        Self::Check,
        Self::Close,
        Self::Run,
    ];

    /// The name that reports use.
    pub fn name(self) -> &'static str {
        ["main", "timers", "pending", "idle", "prepare", "poll", "check", "close", "run"]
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
