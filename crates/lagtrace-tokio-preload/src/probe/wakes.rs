//! Keeps the time of each task's wake until its poll.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::places::place_of;

/// Of two queued tasks that share a place, the earlier goes untimed.
static WAKES: [Wake; 1 << 15] =
    [const { Wake { task: AtomicUsize::new(0), at: AtomicU64::new(0) } }; _];

struct Wake {
    task: AtomicUsize,
    at: AtomicU64,
}

/// `task` is its address. The scheduler's queue orders this before the [`take`].
#[inline]
pub fn note(task: usize, at: u64) {
    let wake = place_of(&WAKES, task);
    wake.at.store(at, Relaxed);
    wake.task.store(task, Relaxed);
}

/// `None` for a task that is new, or that woke itself.
#[inline]
pub fn take(task: usize) -> Option<u64> {
    let wake = place_of(&WAKES, task);
    if wake.task.load(Relaxed) != task {
        return None;
    }
    wake.task.store(0, Relaxed);
    Some(wake.at.load(Relaxed))
}
