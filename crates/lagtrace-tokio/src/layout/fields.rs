//! The ways to a scheduler's fields, and how to read them.

use lagtrace_stacks::memory;

use super::context::{Context, ThreadLocals};
use super::search::{self, Path};

/// A queue is never this long. Such a length was read while its runtime changed.
const IMPLAUSIBLE: usize = 1 << 28;

#[derive(Debug, PartialEq)]
pub(crate) struct Layout {
    pub thread_locals: ThreadLocals,
    /// The distance from the anchor to the first of the thread's variables.
    pub(super) variables: usize,
    pub(super) current_thread: Flavor,
    pub(super) multi_thread: Flavor,
    pub(super) local_set: Option<LocalQueue>,
}

/// The fields of one of Tokio's two schedulers.
#[derive(Debug, PartialEq)]
pub(super) struct Flavor {
    /// From the scheduler's context.
    pub handle: Path,
    pub core: usize,
    /// From the core, which is what a worker owns.
    pub tick: usize,
    pub lifo_slot: Option<Path>,
    pub queue: Option<Queue>,
    /// From the handle, which the workers share.
    pub shared_queue: Option<Path>,
    pub pool_queue: Option<Path>,
    pub pool_head: Option<Path>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Queue {
    Length(Path),
    Ring { head: Path, tail: Path },
}

/// From the thread's variables.
#[derive(Debug, PartialEq)]
pub(super) struct LocalQueue {
    pub length: Path,
    pub head: Path,
}

/// What a thread's scheduler shows.
pub(crate) struct Scheduler<'a> {
    pub is_multi_thread: bool,
    /// `None` between two polls, and once `block_in_place` has given it away.
    core: Option<usize>,
    handle: usize,
    flavor: &'a Flavor,
}

impl Layout {
    /// Sentences on what was not found.
    pub fn gaps(&self) -> impl Iterator<Item = &'static str> {
        let both = |has: fn(&Flavor) -> bool| has(&self.current_thread) && has(&self.multi_thread);
        let has_queues = both(|flavor| flavor.queue.is_some() && flavor.shared_queue.is_some());
        [
            (has_queues && self.local_set.is_some(), "The run queues of this Tokio could not be read, so loop delay leaves out the wait in them."),
            (both(|flavor| flavor.pool_queue.is_some()), "The blocking pool of this Tokio could not be watched."),
        ]
        .into_iter()
        .filter_map(|(was_found, sentence)| (!was_found).then_some(sentence))
    }

    /// Of the thread with this anchor.
    pub fn context(&self, anchor: usize) -> Option<Context> {
        self.thread_locals.read(anchor)
    }

    /// `None` also while the thread has entered another runtime than its own.
    pub fn scheduler(&self, context: &Context) -> Option<Scheduler<'_>> {
        let Context { scheduler, handle, .. } = *context;
        if scheduler == 0 {
            return None;
        }
        let flavors = [(false, &self.current_thread), (true, &self.multi_thread)];
        let (is_multi_thread, flavor) = flavors
            .into_iter()
            .find(|(_, flavor)| flavor.handle.read(scheduler) == Some(handle))?;
        let core = memory::word(scheduler + flavor.core).filter(|&core| core != 0);
        Some(Scheduler { is_multi_thread, core, handle, flavor })
    }

    /// The length and the head's index of the queue of the `LocalSet` that the thread is running.
    pub fn local_queue(&self, anchor: usize) -> Option<(usize, usize)> {
        let (queue, variables) = (self.local_set.as_ref()?, anchor.wrapping_add(self.variables));
        let length = queue.length.read(variables).filter(|&length| length < IMPLAUSIBLE)?;
        Some((length, queue.head.read(variables)?))
    }
}

impl Scheduler<'_> {
    pub fn has_core(&self) -> bool {
        self.core.is_some()
    }

    /// Grows by one for each task that is taken from a queue.
    pub fn tick(&self) -> Option<u32> {
        memory::bytes(self.core? + self.flavor.tick).map(u32::from_ne_bytes)
    }

    /// How many tasks wait in this worker's own queue.
    pub fn queued(&self) -> Option<usize> {
        let core = self.core?;
        let length = match self.flavor.queue.as_ref()? {
            Queue::Length(length) => length.read(core)?,
            // The head is read first, so that it cannot have passed the tail.
            Queue::Ring { head, tail } => {
                let head = head.read(core)? as u32;
                (tail.read(core)? as u32).wrapping_sub(head) as usize
            }
        };
        (length < IMPLAUSIBLE).then_some(length)
    }

    /// How many wait in the queue that all workers share.
    pub fn queued_for_all(&self) -> Option<usize> {
        self.flavor.shared_queue.as_ref()?.read(self.handle).filter(|&length| length < IMPLAUSIBLE)
    }

    /// Whether a task is to run next on this worker, where no other can take it.
    pub fn holds_lifo_task(&self) -> bool {
        let slot = self.flavor.lifo_slot.as_ref().zip(self.core);
        slot.and_then(|(slot, core)| slot.read(core)).is_some_and(|task| task != 0)
    }

    /// The address of the number of jobs that wait for a thread of the blocking pool.
    pub fn pool_queue(&self) -> Option<usize> {
        self.in_pool(self.flavor.pool_queue.as_ref()?)
    }

    /// The address of the index of the first of them, in the ring that is their queue.
    pub fn pool_head(&self) -> Option<usize> {
        self.in_pool(self.flavor.pool_head.as_ref()?)
    }

    fn in_pool(&self, field: &Path) -> Option<usize> {
        field.address(self.handle).filter(|address| search::is_counted(address - field.offset))
    }
}
