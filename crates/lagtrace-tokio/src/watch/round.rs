//! Says when a worker turns: when the tasks that were queued at its last turn have all been polled.
//!
//! A task that is woken goes to the back of the queue, so that is how long it waits. It makes a
//! turn mean what it means on Node, where it is one pass over all that was ready.

use crate::layout::{Context, Scheduler};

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
    /// `last_queued` serves between two polls, when the queue cannot be reached. The `workers` share
    /// the runtime's common queue.
    pub fn of(
        context: &Context,
        scheduler: Option<&Scheduler>,
        local_queue: Option<(usize, usize)>,
        last_queued: usize,
        workers: usize,
    ) -> Self {
        let in_scheduler = scheduler.map_or(0, |scheduler| {
            let for_all = scheduler.queued_for_all().unwrap_or(0);
            scheduler.queued().unwrap_or(last_queued) + for_all.div_ceil(workers)
        });
        Self {
            task: context.task,
            tick: scheduler.and_then(Scheduler::tick),
            local_head: local_queue.map(|(_, head)| head),
            queued: local_queue.map_or(0, |(length, _)| length) + in_scheduler,
        }
    }

    /// At least how many polls have begun since `before`.
    pub fn polls_since(&self, before: &Self) -> usize {
        let ticks = self.tick.zip(before.tick).map_or(0, |(now, then)| now.wrapping_sub(then));
        let local = self.local_head.zip(before.local_head).map_or(0, |(now, then)| {
            steps_in_ring(then, now, FIRST_LOCAL_CAPACITY.max(before.queued + 1))
        });
        (ticks as usize).max(local).max(usize::from(self.task != before.task))
    }
}

/// At least how far the head of a `VecDeque` has moved, which has at least this much `room`.
pub(super) fn steps_in_ring(then: usize, now: usize, room: usize) -> usize {
    now.wrapping_sub(then) % room.max(then.max(now) + 1).next_power_of_two()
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
