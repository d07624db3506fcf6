//! The queue of the check phase.

use std::collections::VecDeque;

use lagtrace_recorder::Ready;

use super::callback::Once;

pub struct Queued<L> {
    pub callback: Once<L>,
    pub ready: Ready,
    pub referenced: bool,
}

/// Immediates are numbered in order, so a number gives an offset into the queue.
pub struct Immediates<L> {
    /// A cleared immediate leaves `None` in its place.
    pub queue: VecDeque<Option<Queued<L>>>,
    /// The number of the first in the queue.
    pub front: u64,
    pub referenced: usize,
}

impl<L> Immediates<L> {
    pub fn new() -> Self {
        Self { queue: VecDeque::new(), front: 0, referenced: 0 }
    }

    pub fn slot(&mut self, number: u64) -> Option<&mut Option<Queued<L>>> {
        let offset = number.checked_sub(self.front)?;
        self.queue.get_mut(usize::try_from(offset).ok()?)
    }
}
