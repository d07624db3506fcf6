//! What a probe is told of a Rust program's waits. See [`watch_waits`](crate::watch_waits).

/// How a thread is about to wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// In `epoll_wait`.
    ForIo,
    /// On a futex, until a deadline.
    ForTime,
    /// On a futex, until another thread wakes it.
    ForThread,
}

/// What an `epoll_wait` has found.
#[derive(Clone, Copy)]
pub struct Events {
    /// How many files are ready.
    pub count: usize,
    /// There may be more, for which it had no room.
    pub is_full: bool,
    /// It was allowed to wait.
    pub may_have_waited: bool,
}

/// Called on the thread that waits. `errno` is kept.
pub trait WaitWatcher {
    /// Passed from before a call to after it.
    type Thread;

    /// The calling thread, if its waits matter.
    fn thread() -> Option<Self::Thread>;

    /// It is about to wait. Says whether [`has_waited`](Self::has_waited) should follow.
    fn waits(thread: &Self::Thread, wait: Wait) -> bool;

    /// It goes on.
    fn has_waited(thread: &Self::Thread);

    /// It is about to call `epoll_wait` without waiting.
    fn looks_at_io(thread: &Self::Thread);

    /// Whether to call [`has_events`](Self::has_events).
    fn wants_events() -> bool {
        false
    }

    /// Either kind of `epoll_wait` has returned.
    fn has_events(_: Events) {}

    /// The thread reads the clock, which it may do in a signal handler.
    fn reads_clock() {}

    /// Whether the calling thread is in a runtime. It is asked, also in signal handlers, whenever
    /// a thread reads the clock or ends a wait while the watchdog dozes.
    fn is_in_runtime() -> bool;
}
