//! Collects cycles at safepoints, where it can be timed: QuickJS has no hook around its own collections.

use crate::engine::Engine;

const SMALLEST_STEP: usize = 4 << 20;

/// QuickJS still collects by itself if the heap grows this much more between two safepoints.
const BACKSTOP_MARGIN: usize = 256 << 20;

impl Engine {
    /// Lets the heap grow by half, as QuickJS would.
    pub(crate) fn plan_collection(&self) {
        let heap = self.heap_size();
        let due_at = heap + (heap / 2).max(SMALLEST_STEP);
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
            self.plan_collection();
        } else if self.heap_size() >= self.collector.due_at.get() {
            recorder.gc_start(recorder.now());
            self.ctx().run_gc();
            recorder.gc_end(recorder.now());
            self.plan_collection();
        }
    }

    pub fn heap_size(&self) -> usize {
        self.memory.allocated_bytes().unwrap_or_default()
    }
}
