//! Notices that the whole process was stopped: time passed, and the watchdog cannot say where.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::MILLISECOND;
use crate::sys::{self, Thread};

/// The watchdog is never this late from its sleep for any other reason.
const MIN_PAUSE_ASLEEP: u64 = 20 * MILLISECOND;
/// At work it may also wait for a sample or for the disk.
const MIN_PAUSE_AT_WORK: u64 = 150 * MILLISECOND;

/// When the watchdog last looked, or 0 if there is none.
static LAST_LOOK: AtomicU64 = AtomicU64::new(0);

pub struct Pauses {
    thread: Option<Thread>,
    last_look: u64,
    process_cpu: u64,
    runnable: u64,
}

impl Pauses {
    /// For a thread that is about to be started. The process may be stopped before it first runs.
    pub fn new() -> Self {
        let (last_look, process_cpu) = (sys::monotonic(), sys::process_cpu_time());
        Self { thread: None, last_look, process_cpu, runnable: 0 }
    }

    /// That thread calls this first.
    pub fn attend(&mut self) {
        self.thread = Thread::current();
    }

    /// Sleeps, and gives the start and length of a pause meanwhile to `record`.
    pub fn sleep(&mut self, time: u64, record: impl FnOnce(u64, u64)) {
        self.rest(std::thread::sleep, time, record);
    }

    /// The same, until the thread is unparked.
    pub fn doze(&mut self, time: u64, record: impl FnOnce(u64, u64)) {
        self.rest(std::thread::park_timeout, time, record);
    }

    fn rest(&mut self, rest: fn(Duration), time: u64, record: impl FnOnce(u64, u64)) {
        self.process_cpu = sys::process_cpu_time();
        rest(Duration::from_nanos(time));
        self.look(time, MIN_PAUSE_ASLEEP, record);
    }

    /// The same for the work since the last call.
    pub fn after_work(&mut self, record: impl FnOnce(u64, u64)) {
        self.look(0, MIN_PAUSE_AT_WORK, record);
    }

    fn look(&mut self, expected: u64, shortest: u64, record: impl FnOnce(u64, u64)) {
        let now = sys::monotonic();
        let due = std::mem::replace(&mut self.last_look, now) + expected;
        let late = now.saturating_sub(due);
        if late >= MILLISECOND {
            // Waiting for a CPU is this thread's own bad luck, and while any other ran, none was stopped.
            let runnable = self.thread.as_ref().map_or(0, Thread::runnable_time);
            let waited = runnable.saturating_sub(std::mem::replace(&mut self.runnable, runnable));
            let ran = sys::process_cpu_time().saturating_sub(self.process_cpu);
            let paused = late.saturating_sub(waited.max(ran));
            if paused >= shortest {
                record(due, paused);
            }
        }
        LAST_LOOK.store(now, Relaxed);
    }
}

impl Drop for Pauses {
    fn drop(&mut self) {
        LAST_LOOK.store(0, Relaxed);
    }
}

/// A loop that ends just after its process was continued must let the pause be recorded first.
pub fn wait_until_recorded() {
    let last = LAST_LOOK.load(Relaxed);
    if last != 0 && sys::forks() == 0 && sys::monotonic() > last + 2 * MIN_PAUSE_ASLEEP {
        crate::dozing::rouse();
        for _ in (0..40).take_while(|_| LAST_LOOK.load(Relaxed) == last) {
            std::thread::sleep(Duration::from_micros(500));
        }
    }
}
