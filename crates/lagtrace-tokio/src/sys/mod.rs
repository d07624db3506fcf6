//! Looking at another thread, which works only on x86-64 Linux.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod linux;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod unsupported;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) use linux::{Subscription, Symbols, ThreadProbe, at_exit};
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub(crate) use unsupported::{Subscription, Symbols, ThreadProbe, at_exit};

/// Where a thread's stacks end. The frames above it are outside the runtime.
#[derive(Clone)]
pub(crate) struct StackBase(Arc<AtomicU64>);

impl StackBase {
    pub fn unlimited() -> Self {
        Self(Arc::new(u64::MAX.into()))
    }

    pub fn replace(&self, address: u64) -> u64 {
        self.0.swap(address, Ordering::Relaxed)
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
