//! Counts the signs that a thread's scheduler has run, by the address of the thread's context.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::places::place_of;

static STEPS: [AtomicUsize; 1 << 14] = [const { AtomicUsize::new(0) }; _];

/// A signal handler may call it.
#[inline]
pub fn count(context: usize) {
    place_of(&STEPS, context).store(so_far(context).wrapping_add(1), Relaxed);
}

#[inline]
pub fn so_far(context: usize) -> usize {
    place_of(&STEPS, context).load(Relaxed)
}
