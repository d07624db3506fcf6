//! Tokio's thread-local variables.

use lagtrace_stacks::memory;

use super::search::number;

/// An address among the calling thread's variables. Tokio's lie at the same distance from it on
/// every thread.
#[inline]
pub(crate) fn anchor() -> usize {
    thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor) as usize)
}

/// Distances from the anchor. Only the experiments make one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ThreadLocals {
    pub(super) task: usize,
    pub(super) budget: usize,
    pub(super) scheduler: usize,
    pub(super) handle: usize,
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

impl ThreadLocals {
    /// Of the calling thread.
    #[inline]
    #[allow(unsafe_code)]
    pub fn read_own(&self) -> Context {
        let address = |distance| anchor().wrapping_add(distance);
        // SAFETY: the experiments found these among the thread's own variables, and aligned.
        unsafe {
            let word = |distance| (address(distance) as *const usize).read_volatile();
            Context {
                task: word(self.task),
                has_budget: (address(self.budget) as *const u8).read_volatile() == 1,
                scheduler: word(self.scheduler),
                handle: word(self.handle),
            }
        }
    }

    /// Of the thread with this anchor, which may have ended.
    pub fn read(&self, anchor: usize) -> Option<Context> {
        const WORD: usize = size_of::<usize>();
        let addresses = [self.task, self.budget, self.scheduler, self.handle]
            .map(|distance| anchor.wrapping_add(distance));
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

    /// Where the thread with this anchor keeps [`Context::scheduler`].
    pub fn address_of_scheduler(&self, anchor: usize) -> usize {
        anchor.wrapping_add(self.scheduler)
    }
}
