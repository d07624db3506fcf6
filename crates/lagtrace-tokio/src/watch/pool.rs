//! Notices jobs that wait for a thread of a blocking pool, such as those of `tokio::fs`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lagtrace_recorder::{MILLISECOND, Notes, Origin, Site, monotonic};
use lagtrace_stacks::native::{self, NativeCapture};
use lagtrace_stacks::{Sampling, ThreadId, Threads, memory};

use super::round::steps_in_ring;
use crate::layout::Layout;
use crate::loops::Loop;

/// A shorter wait is not worth reading all of the pool's threads for.
const NOTABLE_WAIT: u64 = 20 * MILLISECOND;
/// A wait that goes on is recorded a piece at a time, in case the process is killed.
const LONGEST_UNRECORDED: u64 = 10_000 * MILLISECOND;
/// A job that was not wrapped has no name of its own.
const WAITING_JOB: &str = "blocking";

/// The pools that have jobs in their queues, by their runtimes' handles.
static BACKLOGS: Mutex<BTreeMap<usize, Backlog>> = Mutex::new(BTreeMap::new());

fn backlogs() -> MutexGuard<'static, BTreeMap<usize, Backlog>> {
    BACKLOGS.lock().unwrap_or_else(PoisonError::into_inner)
}

static QUEUED_JOBS: AtomicUsize = AtomicUsize::new(0);

/// A job from our own `spawn_blocking` that waits for a thread. It records that wait itself.
pub(crate) struct QueuedJob {
    pub notes: Notes,
    pub at: u64,
}

impl QueuedJob {
    pub fn new(notes: &Notes) -> Self {
        QUEUED_JOBS.fetch_add(1, Relaxed);
        Self { notes: notes.clone(), at: monotonic() }
    }
}

impl Drop for QueuedJob {
    fn drop(&mut self) {
        QUEUED_JOBS.fetch_sub(1, Relaxed);
    }
}

pub(super) fn has_backlog() -> bool {
    !backlogs().is_empty()
}

/// Records the waits that a loop was to hold, before that loop ends.
pub(crate) fn end_backlogs_of(ending: &Arc<Loop>) {
    // In a forked child the lock may be held for good.
    if ending.found.notes.is_open() {
        backlogs().retain(|_, backlog| !Arc::ptr_eq(&backlog.of, ending));
    }
}

/// This runs before the recorder's own exit handler, which was added earlier.
fn end_backlogs_at_exit() {
    static PROCESS: OnceLock<u32> = OnceLock::new();
    extern "C" fn end_all() {
        if PROCESS.get() == Some(&std::process::id()) {
            backlogs().clear();
        }
    }
    PROCESS.get_or_init(|| {
        lagtrace_recorder::at_exit(end_all);
        std::process::id()
    });
}

/// The wait of the job that was last in the queue when this began.
struct Backlog {
    since: u64,
    last_seen: u64,
    of: Arc<Loop>,
    /// How many jobs have to get a thread until it has one, and the queue's head when last seen.
    left: usize,
    head: Option<usize>,
    /// The pool's threads, each with the id of its job.
    jobs: Vec<(ThreadId, usize)>,
    /// Takes the stack of one of them.
    sampling: Option<Sampling<NativeCapture>>,
    stack: Vec<Site>,
    /// The job that waits records that itself.
    is_wrapped: bool,
}

/// For each of the watchdog's looks.
pub(super) fn look(layout: &Layout, loops: &[Arc<Loop>], threads: &Threads, now: u64) {
    let runtimes = loops.iter().map(|each| (each.handle.load(Relaxed), each));
    let mut with_queue: BTreeMap<_, _> = runtimes.filter(|&(handle, _)| handle != 0).collect();
    with_queue
        .retain(|_, each| memory::word(each.pool_queue.load(Relaxed)).is_some_and(|jobs| jobs > 0));
    let mut backlogs = backlogs();
    backlogs.retain(|handle, _| with_queue.contains_key(handle));

    for (handle, of) in with_queue {
        let backlog = backlogs.entry(handle).or_insert_with(|| Backlog::new(now, of));
        if backlog.advance() || now > backlog.since + LONGEST_UNRECORDED {
            *backlog = Backlog::new(now, of);
        }
        if now < backlog.since + NOTABLE_WAIT {
            continue;
        }
        let job = |(thread, anchor)| {
            let context = layout.context(anchor)?;
            let is_job = context.handle == handle && context.scheduler == 0 && context.task != 0;
            is_job.then_some((thread, context.task))
        };
        let jobs: Vec<_> = threads.iter().filter_map(job).collect();
        if backlog.jobs.is_empty() {
            backlog.jobs = jobs;
        } else if backlog.head.is_none() && backlog.jobs != jobs {
            // Without the head, a job is known to have waited only while no other ended.
            *backlog = Backlog::new(now, of);
            continue;
        }
        backlog.last_seen = now;
        backlog.is_wrapped |= QUEUED_JOBS.load(Relaxed) > 0;
        backlog.sample(threads);
    }
}

impl Backlog {
    fn new(now: u64, of: &Arc<Loop>) -> Self {
        end_backlogs_at_exit();
        Self {
            since: now,
            last_seen: now,
            of: of.clone(),
            left: memory::word(of.pool_queue.load(Relaxed)).unwrap_or(0),
            head: memory::word(of.pool_head.load(Relaxed)),
            jobs: Vec::new(),
            sampling: None,
            stack: Vec::new(),
            is_wrapped: false,
        }
    }

    /// Counts the jobs that have left the queue since the last look. Says whether the wait is over.
    fn advance(&mut self) -> bool {
        let head = memory::word(self.of.pool_head.load(Relaxed));
        let heads = std::mem::replace(&mut self.head, head).zip(head);
        let started = heads.map_or(0, |(then, now)| steps_in_ring(then, now, self.left));
        let queued = memory::word(self.of.pool_queue.load(Relaxed)).unwrap_or(0);
        self.left = self.left.saturating_sub(started).min(queued);
        self.left == 0
    }

    /// The job with the lowest id has held its thread longest.
    fn sample(&mut self, threads: &Threads) {
        let Some(&(thread, _)) = self.jobs.iter().min_by_key(|(_, job)| job) else { return };
        if !self.stack.is_empty() {
            self.sampling = None;
            return;
        }
        let sampling = self.sampling.get_or_insert_with(|| {
            let capture = NativeCapture::below(threads.variable_of(thread).unwrap_or(0));
            Sampling::start(thread, capture, &self.of.found.notes)
        });
        sampling.collect(|sample| self.stack = native::sites(sample.stack, Origin::User));
        if let Some(stack) = sampling.while_blocked() {
            self.stack = native::sites(stack, Origin::User);
        }
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        let Self { since, last_seen, .. } = *self;
        if self.jobs.is_empty() || self.is_wrapped {
            return;
        }
        self.of.found.notes.job_at(&self.stack, since, last_seen);
        self.of.found.notes.job(WAITING_JOB, &Site::default(), since, last_seen, last_seen);
    }
}
