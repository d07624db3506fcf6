//! The pool's threads.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use lagtrace_recorder::monotonic;

use super::doorbell::Doorbell;

const DEFAULT_THREADS: usize = 4;
const MOST_THREADS: usize = 1024;

slotmap::new_key_type! {
    pub struct JobKey;
}

pub type Output = Box<dyn Any + Send>;
pub type Job = Box<dyn FnOnce() -> Output + Send>;

pub struct Finished {
    pub key: JobKey,
    pub output: thread::Result<Output>,
    pub started: u64,
    pub finished: u64,
}

#[derive(Default)]
struct Queues {
    waiting: VecDeque<(JobKey, Job)>,
    finished: VecDeque<Finished>,
    /// Jobs that are waiting or running.
    unfinished: usize,
    closed: bool,
}

struct Shared {
    queues: Mutex<Queues>,
    job_added: Condvar,
    doorbell: Arc<Doorbell>,
}

/// Threads start one at a time, when a job finds all the others busy, and end with the loop.
pub struct Workers {
    shared: Arc<Shared>,
    threads: usize,
    limit: usize,
}

impl Workers {
    pub fn new(doorbell: Arc<Doorbell>) -> Self {
        let size =
            std::env::var("UV_THREADPOOL_SIZE").ok().and_then(|size| size.trim().parse().ok());
        let shared = Shared { queues: Mutex::default(), job_added: Condvar::new(), doorbell };
        Self {
            shared: shared.into(),
            threads: 0,
            limit: size.unwrap_or(DEFAULT_THREADS).clamp(1, MOST_THREADS),
        }
    }

    pub fn submit(&mut self, key: JobKey, job: Job) {
        let mut queues = self.shared.lock();
        queues.waiting.push_back((key, job));
        queues.unfinished += 1;
        let wanted = queues.unfinished.min(self.limit);
        drop(queues);
        self.shared.job_added.notify_one();
        if self.threads < wanted {
            self.start_thread();
        }
    }

    pub fn finished_count(&self) -> usize {
        self.shared.lock().finished.len()
    }

    pub fn pop_finished(&self) -> Option<Finished> {
        self.shared.lock().finished.pop_front()
    }

    fn start_thread(&mut self) {
        let shared = self.shared.clone();
        match thread::Builder::new().name("lagtrace-pool".into()).spawn(move || shared.work()) {
            Ok(_) => self.threads += 1,
            // The threads that there are will get to the job.
            Err(error) => assert!(self.threads > 0, "cannot start a thread for the pool: {error}"),
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.shared.lock().closed = true;
        self.shared.job_added.notify_all();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_job(&self) -> Option<(JobKey, Job)> {
        let woken = self
            .job_added
            .wait_while(self.lock(), |queues| queues.waiting.is_empty() && !queues.closed);
        let mut queues = woken.unwrap_or_else(PoisonError::into_inner);
        if queues.closed { None } else { queues.waiting.pop_front() }
    }

    fn work(&self) {
        while let Some((key, job)) = self.next_job() {
            let started = monotonic();
            let output = catch_unwind(AssertUnwindSafe(job));
            let finished = monotonic();
            let mut queues = self.lock();
            queues.finished.push_back(Finished { key, output, started, finished });
            queues.unfinished -= 1;
            drop(queues);
            self.doorbell.ring();
        }
    }
}
