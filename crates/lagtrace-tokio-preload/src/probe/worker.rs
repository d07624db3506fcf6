//! What a loop's thread records by itself: its polls and its waits.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use lagtrace_recorder::{MILLISECOND, Ready, Recorder, Site, WorkId, kind, monotonic};
use lagtrace_stacks::{ThreadId, Wait, WaitWatcher, keeping_errno, with_own_loop};

use super::context::{Context, Entered, Fields};
use super::loops::{self, Loop};
use super::{steps, watch};

/// A worker takes this many tasks in a row from its LIFO slot, ahead of its queue.
const MAX_OVERTAKERS: u8 = 3;
/// A queue in which tasks wait less than this is not worth following.
const BACKLOG: u64 = 5 * MILLISECOND;

thread_local! {
    static WORKER: RefCell<Option<Worker>> = const { RefCell::new(None) };
}

struct Worker {
    recorder: Recorder,
    shared: Arc<Loop>,
    task: WorkId,
    between_polls: Fields,
    turn_began: u64,
    /// When a poll last began that had been queued since before the turn.
    worked_off_at: u64,
    /// The polls since then.
    overtakers: u8,
}

#[inline]
fn with<T>(joins: bool, act: impl FnOnce(&mut Worker) -> T) -> Option<T> {
    with_own_loop(&WORKER, || if joins { keeping_errno(Worker::new) } else { None }, act)
}

#[inline]
pub fn now() -> u64 {
    with(false, |worker| worker.recorder.now()).unwrap_or_else(monotonic)
}

/// Says whether the thread was in a task already, as under a `LocalSet`. `None` for a blocking job.
#[inline]
pub fn begin_poll(woken_at: Option<u64>) -> Option<bool> {
    static IS_CHECKED: AtomicBool = AtomicBool::new(false);
    let context = Context::own();
    if context.entered == Entered::No {
        return None;
    }
    // Every scheduler gives its tasks a budget.
    if !IS_CHECKED.load(Relaxed) {
        IS_CHECKED.store(true, Relaxed);
        if !context.has_budget {
            loops::give_up();
        }
    }
    with(true, |worker| {
        worker.begin_poll(woken_at);
        let shared = &worker.shared;
        let was_in_task = shared.is_in_task.load(Relaxed);
        shared.is_in_task.store(true, Relaxed);
        was_in_task
    })
}

#[inline]
pub fn end_poll(was_in_task: bool) {
    with(false, |worker| {
        worker.shared.is_in_task.store(was_in_task, Relaxed);
        worker.go_on();
    });
}

impl Worker {
    #[cold]
    fn new() -> Option<Self> {
        let shared = watch::loop_of(ThreadId::current(), Context::own_address())?;
        let recorder = shared.found.attend()?;
        let task = recorder.work(kind::TASK, &Site::default());
        Some(Self {
            recorder,
            shared,
            task,
            between_polls: Fields::own(),
            turn_began: 0,
            worked_off_at: 0,
            overtakers: 0,
        })
    }

    /// A turn lasts until the tasks that were queued at its start have been polled.
    ///
    /// `lagtrace-tokio` counts down the queue's length, which it can find and this probe cannot. Here
    /// the times of the wakes tell.
    #[inline]
    fn begin_poll(&mut self, woken_at: Option<u64>) {
        let now = self.recorder.now();
        let woken_at = woken_at.map(|at| at.min(now));
        let has_queued = woken_at.is_some_and(|at| at + BACKLOG < now);
        if has_queued && woken_at < Some(self.turn_began) {
            (self.worked_off_at, self.overtakers) = (now, 0);
        } else if self.overtakers < MAX_OVERTAKERS && now < self.worked_off_at + BACKLOG {
            self.overtakers += 1;
        } else {
            self.turn(now);
        }
        self.recorder.start(now, self.task, woken_at.map_or(Ready::Unknown, Ready::Since));
    }

    /// A task inside `unconstrained` has no budget, and its waits are blocking calls all the same.
    fn is_blocked_by_task(&self, context: &Context) -> bool {
        context.entered != Entered::No
            && self.shared.is_in_task.load(Relaxed)
            && !Fields::own().have_entered_since(&self.between_polls)
    }

    /// What follows is the scheduler, or the future in `block_on`.
    #[inline]
    fn go_on(&mut self) {
        self.recorder.start(self.recorder.now(), self.task, Ready::Unknown);
    }

    #[inline]
    fn turn(&mut self, now: u64) {
        (self.turn_began, self.worked_off_at) = (now, 0);
        self.recorder.turn();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.recorder.wait(self.recorder.now());
        self.recorder.finish();
    }
}

pub struct Waits;

impl WaitWatcher for Waits {
    type Thread = Context;

    /// A wait in an ordinary poll is a blocking call, and no park.
    #[inline]
    fn thread() -> Option<Context> {
        Some(Context::own()).filter(|context| !context.has_budget)
    }

    fn waits(context: &Context, _: Wait) -> bool {
        let joins = context.entered != Entered::No
            && with(false, |_| ()).is_none()
            && context.is_loop_on(ThreadId::current());
        let park = |worker: &mut Worker| {
            if worker.is_blocked_by_task(context) {
                return false;
            }
            worker.shared.is_parked.store(true, Relaxed);
            if context.entered != Entered::No {
                worker.shared.is_in_task.store(false, Relaxed);
            }
            if worker.recorder.notes().running_since().is_some() {
                worker.recorder.wait(worker.recorder.now());
            }
            true
        };
        with(joins, park).unwrap_or(false)
    }

    fn has_waited(context: &Context) {
        with(false, |worker| {
            if context.entered != Entered::No {
                worker.go_on();
                (worker.turn_began, worker.worked_off_at) = (0, 0);
            }
            worker.shared.is_parked.store(false, Relaxed);
        });
    }

    #[inline]
    fn looks_at_io(_: &Context) {
        steps::count(Context::own_address());
    }

    /// The scheduler reads it between two polls of the future in `block_on`.
    #[inline]
    fn reads_clock() {
        let context = Context::own();
        if context.entered == Entered::Alone && !context.has_budget {
            steps::count(Context::own_address());
        }
    }

    fn is_in_runtime() -> bool {
        Context::own().entered != Entered::No
    }
}
