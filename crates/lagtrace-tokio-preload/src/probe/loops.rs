//! The threads that are loops in the trace, as they and the watchdog both know them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lagtrace_recorder::{LoopInfo, Runtime, folder_from_env};
use lagtrace_stacks::{FoundLoop, ThreadId};

use super::context::{Context, Entered, UNKNOWN_TOKIO};

const NOT_LINKED: &str = "This program does not link lagtrace-tokio, so these were not seen: routes, \
    how late timers were, a full blocking pool, and the wait of tasks that were just spawned.";

/// The process in which loops may begin, or 0. A forked child may have inherited the lock held.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static LOOPS: Mutex<BTreeMap<ThreadId, Arc<Loop>>> = Mutex::new(BTreeMap::new());

pub struct Loop {
    pub found: FoundLoop,
    /// The address of its [`Context`].
    pub context: usize,
    pub is_parked: AtomicBool,
    /// A task is being polled, and has not parked the thread as a nested `block_on` does.
    pub is_in_task: AtomicBool,
}

pub fn open() {
    PROCESS.store(std::process::id(), Relaxed);
}

/// The loops that have not ended.
pub fn all() -> Option<MutexGuard<'static, BTreeMap<ThreadId, Arc<Loop>>>> {
    if PROCESS.load(Relaxed) != std::process::id() {
        return None;
    }
    let mut loops = LOOPS.lock().unwrap_or_else(PoisonError::into_inner);
    loops.retain(|_, each| each.found.notes.is_open());
    Some(loops)
}

/// Ends the recording, since the program is not as the probe expects.
#[cold]
pub fn give_up() {
    let Some(loops) = all() else { return };
    PROCESS.store(0, Relaxed);
    loops.values().for_each(|each| each.found.notes.finish());
    folder_from_env().map(|folder| folder.add_caveat(UNKNOWN_TOKIO));
}

/// The loop of a thread, and whether it has just been begun.
pub fn of_thread(thread: ThreadId, context: usize) -> Option<(Arc<Loop>, bool)> {
    let mut loops = all()?;
    if let Some(known) = loops.get(&thread) {
        return Some((known.clone(), false));
    }
    // Nothing tells one multi-threaded runtime from another, and nearly every program has just one.
    let is_worker = Context::at(context)?.entered == Entered::AmongOthers && !thread.is_main();
    let info =
        LoopInfo { group: is_worker.into(), ..LoopInfo::new(Runtime::Tokio, &thread.name()) };
    let new = Arc::new(Loop {
        found: FoundLoop::begin(folder_from_env()?, info, thread)?,
        context,
        is_parked: false.into(),
        is_in_task: false.into(),
    });
    new.found.notes.caveat(NOT_LINKED);
    loops.insert(thread, new.clone());
    Some((new, true))
}
