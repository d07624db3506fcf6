//! The loops of one runtime.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::{Handle, RuntimeFlavor};

/// A start hook of the user's may hold the workers back until `build` has returned.
const WORKER_START_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Group {
    pub id: u32,
    workers: Mutex<usize>,
    worker_joined: Condvar,
}

impl Group {
    /// `None` unless the program is being recorded.
    pub fn new() -> Option<Arc<Self>> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        is_recording().then(|| {
            Arc::new(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), ..Self::default() })
        })
    }

    pub fn count_worker(&self) {
        *self.workers.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.worker_joined.notify_all();
    }

    /// A thread is known to be a worker only when it first parks. One that got a task before then
    /// could block unseen.
    pub fn wait_for_workers(&self, runtime: &Handle) {
        if runtime.runtime_flavor() == RuntimeFlavor::MultiThread {
            let expected = runtime.metrics().num_workers();
            let workers = self.workers.lock().unwrap_or_else(PoisonError::into_inner);
            drop(
                self.worker_joined
                    .wait_timeout_while(workers, WORKER_START_TIMEOUT, |count| *count < expected),
            );
        }
    }
}

#[inline]
pub(crate) fn is_recording() -> bool {
    lagtrace_recorder::folder_from_env().is_some()
}
