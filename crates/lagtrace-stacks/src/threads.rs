//! Follows which threads the process has.

use std::collections::BTreeMap;

use lagtrace_recorder::{MILLISECOND, is_dozing};

use crate::sys::ThreadId;

/// A thread that replaces another leaves their count as it was, and is found after this long.
const BETWEEN_LISTINGS: u64 = 50 * MILLISECOND;

/// The threads of this process, with where each has one thread-local variable of the executable.
#[derive(Default)]
pub struct Threads {
    /// A thread that is just starting has no variables yet.
    variables: BTreeMap<ThreadId, Option<usize>>,
    next_listing: u64,
}

impl Threads {
    /// For each of the watchdog's looks. `own` is where the calling thread has the variable.
    pub fn refresh(&mut self, now: u64, own: usize) {
        let is_due = now >= self.next_listing && !is_dozing();
        if (is_due || ThreadId::count() != self.variables.len())
            && let Some(threads) = ThreadId::all()
        {
            self.next_listing = now + BETWEEN_LISTINGS;
            let with_variable = |thread| (thread, self.variable_of(thread));
            self.variables = threads.into_iter().map(with_variable).collect();
        }
        for (thread, variable) in self.variables.iter_mut().filter(|(_, known)| known.is_none()) {
            *variable = thread.thread_local_like(own);
        }
    }

    /// Whether a thread has ended. The list alone could be older than the thread.
    pub(crate) fn has_ended(&self, thread: ThreadId) -> bool {
        !self.variables.contains_key(&thread) && thread.cpu_time() == 0
    }

    /// Where this thread has the variable.
    pub fn variable_of(&self, thread: ThreadId) -> Option<usize> {
        *self.variables.get(&thread)?
    }

    /// Each thread that has the variable, with its address.
    pub fn iter(&self) -> impl Iterator<Item = (ThreadId, usize)> + Clone {
        self.variables.iter().filter_map(|(&thread, &variable)| Some((thread, variable?)))
    }
}
