//! Looking at another thread, which works only on x86-64 Linux.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod linux;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod unsupported;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) use linux::{Snapshot, Subscription, Symbols, ThreadProbe};
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub(crate) use unsupported::{Snapshot, Subscription, Symbols, ThreadProbe};

/// Where a thread's stacks end. The frames above it are outside the runtime.
#[derive(Clone)]
pub(crate) struct StackBase(Arc<AtomicU64>);

impl StackBase {
    /// The top of the calling thread's stack. A spawned thread has its own variables right above.
    pub fn of_thread() -> Self {
        thread_local!(static ABOVE_THE_STACK: u8 = const { 0 });
        Self(Arc::new(ABOVE_THE_STACK.with(|it| std::ptr::from_ref(it) as u64).into()))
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
