//! Finds the threads that run a runtime, by their thread-local variables.

use lagtrace_stacks::Threads;

use super::polls::watch_loop;
use super::pool;
use crate::layout::{self, Layout};
use crate::loops;
use crate::probe::{Probe, probe};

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
    /// With their anchors.
    threads: Threads,
    next_thread: usize,
}

impl Finder {
    fn look(&mut self, probe: &'static Probe, layout: &Layout, now: u64) {
        let loops = loops::all();
        self.threads.refresh(now, layout::anchor());
        loops.iter().for_each(|each| each.found.end_if_left(&self.threads));

        if self.next_thread >= self.threads.iter().count() {
            self.next_thread = 0;
        }
        for (thread, anchor) in self.threads.iter().skip(self.next_thread).take(THREADS_PER_LOOK) {
            if loops.iter().all(|each| each.found.thread != thread) && runs_tasks(layout, anchor) {
                loops::of_thread(probe, thread, anchor, || thread.name(), watch_loop);
            }
        }
        self.next_thread += THREADS_PER_LOOK;
        pool::look(layout, &loops, &self.threads, now);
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
