//! Says when a worker turns: when the tasks that were queued at its last turn have all been polled.
//!
//! A task that is woken goes to the back of the queue, so that is how long it waits. It makes a
//! turn mean what it means on Node, where it is one pass over all that was ready.

/// A `LocalSet`'s queue starts with room for this many, and doubles.
const FIRST_LOCAL_CAPACITY: usize = 64;

/// How far a worker has got, and what it has before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub task: usize,
    pub tick: Option<u32>,
    /// Where its `LocalSet` is in the ring that is its queue.
    pub local_head: Option<usize>,
    pub queued: usize,
}

impl Position {
    /// At least how many polls have begun since `before`.
    pub fn polls_since(&self, before: &Self) -> usize {
        let ticks = self.tick.zip(before.tick).map_or(0, |(now, then)| now.wrapping_sub(then));
        let local = self.local_head.zip(before.local_head).map_or(0, |(now, then)| {
            let capacity = (then.max(now).max(before.queued) + 1).next_power_of_two();
            now.wrapping_sub(then) % capacity.max(FIRST_LOCAL_CAPACITY)
        });
        (ticks as usize).max(local).max(usize::from(self.task != before.task))
    }
}

#[derive(Default)]
pub(super) struct Round {
    /// How many of the tasks that were queued at its start have yet to be polled.
    left: usize,
    /// It will outlast the next look.
    pub is_long: bool,
}

impl Round {
    pub fn new(queued: usize, polls_per_look: usize) -> Self {
        Self { left: queued, is_long: queued > polls_per_look }
    }

    /// Takes the polls since the last look, and says whether another round begins.
    pub fn advance(&mut self, polls: usize, queued: usize) -> bool {
        // Other workers may have stolen some.
        self.left = self.left.saturating_sub(polls).min(queued);
        let is_over = self.left == 0 || !self.is_long;
        if is_over {
            *self = Self::new(queued, polls);
        }
        is_over
    }
}
