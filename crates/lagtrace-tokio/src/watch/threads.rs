//! Finds the threads that run a runtime, by their thread-local variables.

use std::collections::BTreeMap;

use lagtrace_recorder::MILLISECOND;
use lagtrace_stacks::ThreadId;

use super::polls::watch_loop;
use super::pool;
use crate::layout::{self, Layout};
use crate::loops;
use crate::probe::{Probe, probe};

/// A thread that replaces another leaves their count as it was, and is found after this long.
const BETWEEN_LISTINGS: u64 = 50 * MILLISECOND;
/// A large blocking pool is read a part at a time.
const THREADS_PER_LOOK: usize = 32;

/// Has the watchdog look for new loops from now on.
pub(crate) fn find_threads() {
    let mut finder = Finder::default();
    lagtrace_recorder::watch_process(move |now| {
        let Some(probe @ Probe { layout: Some(layout), .. }) = probe() else { return false };
        finder.look(probe, layout, now);
        probe.sees_parks && !pool::has_backlog()
    });
}

#[derive(Default)]
struct Finder {
    /// Each thread's anchor. A thread that is just starting has none yet.
    anchors: BTreeMap<ThreadId, Option<usize>>,
    next_listing: u64,
    next_thread: usize,
}

impl Finder {
    fn look(&mut self, probe: &'static Probe, layout: &Layout, now: u64) {
        let loops = loops::all();
        // No thread can replace another in a process where nothing runs.
        let is_due = now >= self.next_listing && !lagtrace_recorder::is_dozing();
        if is_due || ThreadId::count() != self.anchors.len() {
            self.next_listing = now + BETWEEN_LISTINGS;
            let Some(threads) = ThreadId::all() else { return };
            let before = std::mem::take(&mut self.anchors);
            self.anchors =
                threads.into_iter().map(|id| (id, before.get(&id).copied().flatten())).collect();
            // A thread that has taken over its recording has ended that itself.
            let ended = loops.iter().filter(|each| !self.anchors.contains_key(&each.thread));
            ended.for_each(|each| each.unattended.lock().iter_mut().for_each(|held| **held = None));
        }

        if self.next_thread >= self.anchors.len() {
            self.next_thread = 0;
        }
        for (&thread, anchor) in
            self.anchors.iter_mut().skip(self.next_thread).take(THREADS_PER_LOOK)
        {
            *anchor = anchor.or_else(|| thread.thread_local_like(layout::anchor()));
            if let Some(anchor) = *anchor
                && loops.iter().all(|each| each.thread != thread)
                && runs_tasks(layout, anchor)
            {
                loops::of_thread(probe, thread, anchor, || thread.name(), watch_loop);
            }
        }
        self.next_thread += THREADS_PER_LOOK;
        pool::look(layout, &loops, &self.anchors, now);
    }
}

/// A blocking job that calls `block_on` holds up nobody, and is no loop.
fn runs_tasks(layout: &Layout, anchor: usize) -> bool {
    let Some(context) = layout.context(anchor) else { return false };
    if context.scheduler != 0 {
        return layout.scheduler(&context).is_some();
    }
    context.has_budget
        && context.handle != 0
        && (context.task == 0 || layout.local_queue(anchor).is_some())
}
