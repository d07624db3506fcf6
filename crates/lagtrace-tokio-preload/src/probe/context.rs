//! Two bytes of Tokio's thread-local `CONTEXT`, which say what a thread is doing.
//!
//! The compiler puts a structure's smallest fields last. There they are the poll's budget, an
//! `Option<u8>`, and then how the thread has entered a runtime, which starts out as 2.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lagtrace_stacks::{Module, ThreadId, memory, thread_pointer};

pub const UNKNOWN_TOKIO: &str = "This Tokio is not one that lagtrace can record from outside. \
    Add lagtrace-tokio to the program.";

const NOT_ENTERED: u8 = 2;
/// The two fields lie within this many bytes of the end.
const TAIL_BYTES: usize = 24;
const BUDGET_BYTES: usize = 2;

/// From the thread pointer to the budget.
static DISTANCE: AtomicUsize = AtomicUsize::new(0);
/// How many bytes of the variable come before the budget.
static BYTES_BEFORE: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub struct Context {
    /// A future is being polled, and not inside `unconstrained`.
    pub has_budget: bool,
    pub entered: Entered,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entered {
    /// Outside any runtime, in a blocking job, or in `block_in_place`.
    No,
    /// In a runtime with one thread, or in a `LocalSet`, where all tasks wait for this thread.
    Alone,
    /// As a worker of a multi-threaded runtime, or in its `block_on`.
    AmongOthers,
}

/// `variable` is `CONTEXT` among the executable's thread-locals. This thread must not have used it.
pub fn find(executable: &Module, variable: Range<usize>) -> Option<()> {
    let all = executable.thread_locals.clone().filter(|all| variable.end <= all.len())?;
    let start = all.start + variable.end.checked_sub(TAIL_BYTES)?;
    let tail = memory::bytes::<TAIL_BYTES>(start)?;
    let entered = tail.iter().rposition(|&byte| byte == NOT_ENTERED)?;
    let budget = entered.checked_sub(BUDGET_BYTES).filter(|&budget| tail[budget] == 0)?;
    DISTANCE.store((start + budget).wrapping_sub(thread_pointer()), Relaxed);
    BYTES_BEFORE.store(variable.len().saturating_sub(TAIL_BYTES - budget), Relaxed);
    Some(())
}

/// The other fields of the calling thread's `CONTEXT`, in an order that is not known.
pub struct Fields(Vec<usize>);

impl Fields {
    pub fn own() -> Self {
        let bytes = BYTES_BEFORE.load(Relaxed);
        Self(memory::copy_words(Context::own_address() - bytes, bytes / size_of::<usize>()))
    }

    /// Whether the running task has entered a runtime anew, as `block_on` does in `block_in_place`.
    /// That raises the count of entries. Otherwise a poll changes just one number, the task's id.
    pub fn have_entered_since(&self, between_polls: &Self) -> bool {
        let is_number = |word| (1..=u32::MAX as usize).contains(word);
        let fields = between_polls.0.iter().zip(&self.0);
        fields.filter(|&(then, now)| is_number(then) && then != now).count() > 1
    }
}

impl Context {
    /// Where the calling thread has it.
    #[inline]
    pub fn own_address() -> usize {
        thread_pointer().wrapping_add(DISTANCE.load(Relaxed))
    }

    #[inline]
    #[allow(unsafe_code)]
    pub fn own() -> Self {
        // SAFETY: `find` has run, and has kept the bytes inside the thread's own variables.
        Self::of(unsafe { (Self::own_address() as *const [u8; 3]).read_volatile() })
    }

    /// Of another thread, which may have ended.
    pub fn at(address: usize) -> Option<Self> {
        memory::bytes(address).map(Self::of)
    }

    /// Whether a thread that polls no task is a loop. A blocking job that calls `block_on` is none.
    pub fn is_loop_on(self, thread: ThreadId) -> bool {
        self.entered == Entered::Alone || self.entered == Entered::AmongOthers && thread.is_main()
    }

    #[inline]
    fn of([budget_tag, _, entered]: [u8; 3]) -> Self {
        let entered = match entered {
            0 => Entered::Alone,
            1 => Entered::AmongOthers,
            _ => Entered::No,
        };
        Self { has_budget: budget_tag == 1, entered }
    }
}
