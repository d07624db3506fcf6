//! Stands in for the functions in Tokio's tables of task types.
//!
//! A probe only watches, and this write keeps to that, as the redirect of an import does:
//!
//! - The tables are constants. They hold no state of a task or a runtime, and Tokio only calls their
//!   entries.
//! - They are changed once, before `main`, when no task exists and no other thread can read them.
//! - Each stand-in makes the call that it replaces, once, with the same arguments and on the same
//!   thread, and lets its result or panic through. It never looks inside the task.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lagtrace_stacks::{Module, replace_constants};

use super::{wakes, worker};
use crate::plan::Plan;

/// Tokio passes only the task's address, and gets nothing back. All registers for arguments and
/// results are passed on, so that a Tokio that uses more of them comes to no harm.
type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> Results;

#[repr(C)]
struct Results(usize, usize);

/// Those that poll come first.
static ORIGINALS: [AtomicUsize; Plan::MAX_FUNCTIONS] =
    [const { AtomicUsize::new(0) }; Plan::MAX_FUNCTIONS];
static POLL_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Makes the array of stand-ins, by doubling for each of the bits.
macro_rules! stand_ins {
    ([$($index:expr),*]) => { [$(stand_in::<{ $index }>),*] };
    ([$($index:expr),*] $bit:literal $($bits:literal)*) => {
        stand_ins!([$($index,)* $($index + $bit),*] $($bits)*)
    };
}

/// False if the program's tables were not found.
#[inline]
pub fn redirect(executable: &Module, plan: &Plan) -> bool {
    const STAND_INS: &[Function; Plan::MAX_FUNCTIONS] =
        &stand_ins!([0] 1 2 4 8 16 32 64 128 256 512 1024 2048);

    POLL_COUNT.store(plan.polls.len(), Relaxed);
    let functions = plan.polls.iter().chain(&plan.schedules).map(|&at| executable.bias + at);
    let mut pairs = std::collections::BTreeMap::new();
    for ((function, original), &stand_in) in functions.zip(&ORIGINALS).zip(STAND_INS) {
        original.store(function, Relaxed);
        pairs.insert(function, stand_in as usize);
    }
    // SAFETY: each stand-in calls its function as it was itself called, and this library is never
    // unloaded. Tokio compares none of these addresses.
    unsafe { replace_constants(executable, |word| pairs.get(&word).copied()) > 0 }
}

/// Nothing but its own address tells a stand-in which function it replaces.
unsafe extern "C-unwind" fn stand_in<const INDEX: usize>(
    task: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> Results {
    // SAFETY: the arguments are the caller's.
    unsafe { call(task, b, c, d, e, f, INDEX) }
}

/// It holds nothing that must be dropped, since a panic of the program's may pass through.
#[inline(never)]
unsafe fn call(
    task: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    index: usize,
) -> Results {
    // SAFETY: it was stored before its stand-in could be called.
    let original =
        unsafe { std::mem::transmute::<usize, Function>(ORIGINALS[index].load(Relaxed)) };
    let mut was_in_task = None;
    if index < POLL_COUNT.load(Relaxed) {
        was_in_task = worker::begin_poll(wakes::take(task));
    } else {
        wakes::note(task, worker::now());
    }
    // SAFETY: the arguments are the caller's.
    let results = unsafe { original(task, b, c, d, e, f) };
    if let Some(was_in_task) = was_in_task {
        worker::end_poll(was_in_task);
    }
    results
}
