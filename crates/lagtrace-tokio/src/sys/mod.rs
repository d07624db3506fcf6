//! Looking at another thread's stack, which works only on x86-64 Linux.

cfg_select! {
    all(target_os = "linux", target_arch = "x86_64") => {
        mod linux;
        pub(crate) use linux::{Subscription, Symbols, ThreadProbe, at_exit};
    }
    _ => {
        mod unsupported;
        pub(crate) use unsupported::{Subscription, Symbols, ThreadProbe, at_exit};
    }
}

/// What tells one poll on a thread from the next.
#[derive(Clone, Copy)]
pub(crate) struct PollState {
    /// The id of the task. Zero outside a task.
    pub task: u64,
    /// What is left of Tokio's cooperative budget. `None` outside a poll, and inside
    /// `block_in_place` or `unconstrained`.
    pub budget: Option<u8>,
}

/// A thread's stack at one instant.
pub(crate) struct Stack {
    /// An address inside each call, innermost first.
    pub addresses: Vec<u64>,
    /// The budget that was left after the poll was marked, if it was.
    pub mark: Option<u8>,
}
