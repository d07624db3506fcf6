//! Where Tokio keeps what a thread is doing, so that the watchdog can read it from outside.
//!
//! Hooks reach only the runtimes that we build, and stable Tokio has none for a poll. But every
//! thread of every runtime has the same thread-local variables, which lead to its queues. Their
//! places are private and change between versions, so experiments with the public API find them
//! when the program starts. They are only ever read.

mod experiments;
mod search;

use lagtrace_stacks::{Module, memory};
use search::{Path, number};

/// The experiments are run until two runs agree.
const MAX_RUNS: usize = 6;
/// A queue is never this long. Such a length was read while its runtime changed.
const IMPLAUSIBLE: usize = 1 << 28;

/// An address among the calling thread's variables. Tokio's lie at the same distance from it on
/// every thread.
#[inline]
pub(crate) fn anchor() -> usize {
    thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor) as usize)
}

#[derive(Debug, PartialEq)]
pub(crate) struct Layout {
    pub thread_locals: ThreadLocals,
    /// The distance from the anchor to the first of the thread's variables.
    variables: usize,
    current_thread: Flavor,
    multi_thread: Flavor,
    local_set: Option<LocalQueue>,
}

/// Distances from the anchor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ThreadLocals {
    pub task: usize,
    pub budget: usize,
    pub scheduler: usize,
    pub handle: usize,
}

/// The fields of one of Tokio's two schedulers.
#[derive(Debug, PartialEq)]
struct Flavor {
    /// From the scheduler's context.
    handle: Path,
    core: usize,
    /// From the core, which is what a worker owns.
    tick: usize,
    lifo_slot: Option<Path>,
    queue: Option<Queue>,
    /// From the handle, which the workers share.
    shared_queue: Option<Path>,
    pool_queue: Option<Path>,
}

#[derive(Debug, PartialEq)]
enum Queue {
    Length(Path),
    Ring { head: Path, tail: Path },
}

/// From the thread's variables.
#[derive(Debug, PartialEq)]
struct LocalQueue {
    length: Path,
    head: Path,
}

/// The values of a thread's [`ThreadLocals`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Context {
    /// The id of the task that is being polled. Between polls it is 0, or the id of the blocking
    /// job that the worker itself is.
    pub task: usize,
    /// A poll has a budget, except inside `unconstrained` and `block_in_place`.
    pub has_budget: bool,
    /// An address on the stack while the thread runs a scheduler, and otherwise 0.
    pub scheduler: usize,
    /// Stands for the thread's runtime.
    pub handle: usize,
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
    /// `None` for a Tokio that works too differently.
    pub fn find() -> Option<Self> {
        let experiments = || {
            // The C library may set up a thread's variables only at their first use.
            std::hint::black_box(anchor());
            let variables = Module::at(anchor as *const () as usize)?.thread_locals?;
            // Now and then, what an allocator has left lying about looks like a way to a field.
            let mut results = Vec::new();
            for _ in 0..MAX_RUNS {
                let result = experiments::find_layout(variables.clone());
                if results.contains(&result) {
                    return result;
                }
                results.push(result);
            }
            None
        };
        // The experiments need runtimes of their own, and the caller may be inside one.
        std::thread::Builder::new().spawn(experiments).ok()?.join().ok()?
    }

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
        const WORD: usize = size_of::<usize>();
        let ThreadLocals { task, budget, scheduler, handle } = self.thread_locals;
        let addresses =
            [task, budget, scheduler, handle].map(|distance| anchor.wrapping_add(distance));
        let (start, last) = (*addresses.iter().min()?, *addresses.iter().max()?);
        let bytes = memory::copy(start..last.checked_add(WORD)?);
        let [task, budget, scheduler, handle] =
            addresses.map(|address| bytes.get(address - start..address - start + WORD).map(number));
        Some(Context {
            task: task?,
            has_budget: budget? & 0xff == 1,
            scheduler: scheduler?,
            handle: handle?,
        })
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
        let queue = self.flavor.pool_queue.as_ref()?;
        queue.address(self.handle).filter(|address| search::is_counted(address - queue.offset))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::Layout;

    #[test]
    fn the_experiments_find_the_same_whatever_lies_around_on_the_heap() {
        let first = Layout::find().expect("this Tokio is known");
        assert_eq!(first.gaps().next(), None);
        let mut clutter = Vec::new();
        for round in 0..40 {
            clutter.extend((0..50).map(|size| vec![round; size]));
            clutter.retain(|block| (block.len() + round) % 3 != 0);
            assert_eq!(Layout::find().as_ref(), Some(&first));
        }
    }
}
