//! Ends the loops that are still running when the process exits, so that the trace is complete.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use lagtrace_recorder::Notes;

use crate::{sampler, sys};

static RUNNING: Mutex<BTreeMap<u32, Notes>> = Mutex::new(BTreeMap::new());

/// Keeps a loop on the list until dropped.
pub(crate) struct EndedAtExit(u32);

impl EndedAtExit {
    pub fn new(loop_number: u32, notes: &Notes) -> Self {
        if let Some(mut running) = running() {
            running.insert(loop_number, notes.clone());
        }
        Self(loop_number)
    }
}

impl Drop for EndedAtExit {
    fn drop(&mut self) {
        running().map(|mut running| running.remove(&self.0));
    }
}

/// `None` in a forked child, which may have inherited the lock held.
fn running() -> Option<MutexGuard<'static, BTreeMap<u32, Notes>>> {
    static PROCESS: OnceLock<u32> = OnceLock::new();
    let process = PROCESS.get_or_init(|| {
        sys::at_exit(end_all);
        std::process::id()
    });
    (*process == std::process::id()).then(|| RUNNING.lock().unwrap_or_else(PoisonError::into_inner))
}

extern "C" fn end_all() {
    if let Some(running) = running().filter(|running| !running.is_empty()) {
        sampler::flush();
        running.values().for_each(Notes::finish);
    }
}
