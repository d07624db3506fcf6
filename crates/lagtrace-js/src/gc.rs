//! Collects cycles at safepoints, where it can be timed: QuickJS has no hook around its own collections.

use crate::engine::Engine;

const SMALLEST_STEP: usize = 4 << 20;
const LARGEST_BOLD_STEP: usize = 256 << 20;

/// A collection is futile if it frees less than one part in this many.
const FUTILE_SHARE: usize = 32;

/// QuickJS still collects by itself if the heap grows this much more between two safepoints.
const BACKSTOP_MARGIN: usize = 256 << 20;

impl Engine {
    /// Lets the heap grow by half, as QuickJS would. After a collection that found next to nothing
    /// it may triple, so that a program that builds a large heap does not pay for a dozen such.
    pub(crate) fn plan_collection(&self, was_futile: bool) {
        let heap = self.heap_size();
        let bold_step = if was_futile { (2 * heap).min(LARGEST_BOLD_STEP) } else { 0 };
        let due_at = heap + (heap / 2).max(bold_step).max(SMALLEST_STEP);
        self.collector.due_at.set(due_at);
        self.collector.backstop.set(due_at + BACKSTOP_MARGIN);
        self.runtime.set_gc_threshold(due_at + BACKSTOP_MARGIN);
    }

    pub(crate) fn collect_if_due(&self) {
        let recorder = self.event_loop().recorder();
        if self.gc_threshold() != self.collector.backstop.get() {
            recorder
                .notes()
                .caveat("A garbage collection amid very large allocations was not timed.");
            self.plan_collection(false);
        } else if self.heap_size() >= self.collector.due_at.get() {
            let before = self.heap_size();
            recorder.gc_start(recorder.now());
            self.ctx().run_gc();
            recorder.gc_end(recorder.now());
            self.plan_collection(self.heap_size() > before - before / FUTILE_SHARE);
        }
    }

    pub fn heap_size(&self) -> usize {
        self.memory.allocated_bytes().unwrap_or_default()
    }
}
