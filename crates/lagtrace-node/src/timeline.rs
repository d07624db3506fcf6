//! Writes which phase and callback the loop is in, with as few events as will do.

use std::cell::Cell;

use lagtrace_recorder::{Phase, Ready, Recorder, Site, WorkId, kind};

/// A drain of fewer nanoseconds counts as part of the timer or immediate before it, and costs no event.
const LONG_DRAIN: u64 = 500_000;

/// What a callback answers, when that is all the probe knows of it. Samples find its code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Accept,
    Connect,
    Read,
    Write,
    Datagram,
    Pipe,
    Terminal,
    Signal,
    FileWatch,
    Message,
    /// V8's own tasks, such as the steps of a collection.
    Engine,
    /// File calls that io_uring has completed.
    Ring,
    Other,
    Pending,
    Close,
    Drain,
    Exit,
}

/// In the order of [`Source`].
const KINDS: [&str; 17] = [
    "net.accept",
    "net.connect",
    kind::NET_READ,
    "net.write",
    "dgram",
    kind::PIPE,
    "tty",
    "signal",
    "fs.watch",
    "message",
    "v8.task",
    "fs",
    "io",
    "pending",
    "close",
    kind::MICROTASK,
    "exit",
];

pub struct Timeline {
    recorder: Recorder,
    works: [WorkId; KINDS.len()],
    phase: Cell<Phase>,
    in_callback: Cell<bool>,
    /// When the running timer or immediate returned, leaving its drain to run.
    returned: Cell<Option<u64>>,
    /// When the timer or immediate that has not been seen to return was last known to run.
    timer_seen: Cell<Option<u64>>,
    is_starting_up: Cell<bool>,
}

impl Timeline {
    pub fn new(recorder: &Recorder) -> Self {
        Self {
            recorder: recorder.clone(),
            works: KINDS.map(|kind| recorder.work(kind, &Site::default())),
            phase: Cell::new(Phase::Main),
            in_callback: Cell::new(false),
            returned: Cell::new(None),
            timer_seen: Cell::new(None),
            is_starting_up: Cell::new(true),
        }
    }

    #[inline]
    pub fn phase(&self) -> Phase {
        self.phase.get()
    }

    #[inline]
    pub fn in_callback(&self) -> bool {
        self.in_callback.get()
    }

    /// Whether no callback of the program's own has run yet.
    pub fn is_starting_up(&self) -> bool {
        self.is_starting_up.get()
    }

    pub fn start(&self, phase: Phase, work: WorkId, ready: Ready) {
        self.start_at(self.catch_up(), phase, work, ready);
    }

    /// Starts a timer or an immediate, whose drain is told apart from it.
    #[inline]
    pub fn start_timer(&self, phase: Phase, work: WorkId, ready: Ready) {
        let now = self.catch_up();
        self.start_at(now, phase, work, ready);
        self.timer_seen.set(Some(now));
    }

    fn start_at(&self, now: u64, phase: Phase, work: WorkId, ready: Ready) {
        if self.phase.replace(phase) != phase {
            self.recorder.enter(now, phase);
        }
        self.recorder.start(now, work, ready);
        self.in_callback.set(true);
        self.returned.set(None);
        self.timer_seen.set(None);
        // Node sends itself messages as it starts.
        let is_nodes = |source: Source| work == self.works[source as usize];
        if phase != Phase::Main && !is_nodes(Source::Message) && !is_nodes(Source::Engine) {
            self.is_starting_up.set(false);
        }
    }

    #[inline]
    pub fn start_for(&self, phase: Phase, source: Source) {
        self.start(phase, self.works[source as usize], Ready::Unknown);
    }

    /// Starts an I/O callback that could have run since `ready`.
    #[inline]
    pub fn start_when_ready(&self, source: Source, ready: u64) {
        self.start(Phase::Poll, self.works[source as usize], Ready::Since(ready));
    }

    /// The loop's own code runs, from the time that is returned.
    pub fn own_code(&self, phase: Phase) -> u64 {
        let now = self.catch_up();
        if self.phase.replace(phase) != phase {
            self.recorder.enter(now, phase);
        } else if self.in_callback.get() {
            self.recorder.end(now);
        }
        self.in_callback.set(false);
        self.returned.set(None);
        self.timer_seen.set(None);
        now
    }

    /// A timer returns. Its drain gets an event later, if it turns out long.
    #[inline]
    pub fn callback_returned(&self) {
        if self.timer_seen.take().is_some() {
            self.returned.set(Some(self.recorder.now()));
        }
    }

    /// Whether a timer or an immediate has started, and has not been seen to return.
    pub fn in_timer(&self) -> bool {
        self.timer_seen.get().is_some()
    }

    /// The drain of such a timer will not be dated before now.
    pub fn timer_is_running(&self) {
        self.timer_seen.set(self.timer_seen.get().map(|_| self.recorder.now()));
    }

    /// It returned unseen. The time in doubt goes to the drain, whose code the samples name.
    pub fn timer_has_returned(&self) {
        self.returned.set(self.timer_seen.take());
    }

    /// Writes the start of a drain that has become long, and gives the time.
    #[inline]
    pub fn catch_up(&self) -> u64 {
        let now = self.recorder.now();
        if self.returned.get().is_some_and(|since| now - since >= LONG_DRAIN) {
            self.start_drain();
        }
        now
    }

    /// Writes the start of the running drain, if there is one.
    pub fn start_drain(&self) {
        if let Some(since) = self.returned.take() {
            self.recorder.start(since, self.works[Source::Drain as usize], Ready::Unknown);
        }
    }
}
