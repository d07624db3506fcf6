//! What a loop's thread and the watchdog both know of it.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use lagtrace_stacks::FoundLoop;
use lagtrace_stacks::native::NativeCapture;

use super::group::Group;
use crate::layout::{Context, Scheduler};
use crate::wake::Relay;

const NO_PARKS: &str = "This program is linked statically, so on runtimes that lagtrace_tokio did \
    not build, busy time is known only to within 5 ms at a time.";

/// How a thread waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Park {
    /// It does not, or has not been seen to.
    No,
    /// For timers and I/O, on behalf of its runtime.
    OnDriver,
    /// Until another thread wakes it.
    Asleep,
}

impl Park {
    const ALL: [Self; 3] = [Self::No, Self::OnDriver, Self::Asleep];
}

/// What a loop's thread and the watchdog share.
pub(crate) struct Loop {
    pub found: FoundLoop,
    pub anchor: usize,
    pub group: Arc<Group>,
    pub capture: NativeCapture,
    park: AtomicU8,
    last_park: AtomicU8,
    /// Counts the thread's waits.
    pub parks: AtomicUsize,
    /// See [`Context::task`].
    task_between_polls: AtomicUsize,
    /// Its run queue is long, so the watchdog and not each poll says when it turns.
    pub has_backlog: AtomicBool,
    /// It has been seen in `block_on` without being a worker.
    pub runs_main_future: AtomicBool,
    /// The wakes of the future that it has given to our own `block_on`.
    main_wakes: Mutex<Weak<Relay>>,
    /// Stands for its runtime.
    pub handle: AtomicUsize,
    /// The addresses of the length and the head of the queue of that runtime's blocking pool.
    pub pool_queue: AtomicUsize,
    pub pool_head: AtomicUsize,
    /// When the watchdog last looked at it, and when the signal handler last did so in its place.
    pub last_look: AtomicU64,
    pub last_stood_in: AtomicU64,
}

impl Loop {
    pub(super) fn new(found: FoundLoop, anchor: usize, group: Arc<Group>) -> Self {
        Self {
            found,
            anchor,
            group,
            capture: NativeCapture::below(anchor),
            park: AtomicU8::new(Park::No as u8),
            last_park: AtomicU8::new(Park::No as u8),
            parks: AtomicUsize::new(0),
            task_between_polls: AtomicUsize::new(0),
            has_backlog: AtomicBool::new(false),
            runs_main_future: AtomicBool::new(false),
            main_wakes: Mutex::default(),
            handle: AtomicUsize::new(0),
            pool_queue: AtomicUsize::new(0),
            pool_head: AtomicUsize::new(0),
            last_look: AtomicU64::new(0),
            last_stood_in: AtomicU64::new(0),
        }
    }

    pub fn park(&self) -> Park {
        Park::ALL[usize::from(self.park.load(Relaxed))]
    }

    /// How it waited when it last did.
    pub fn last_park(&self) -> Park {
        Park::ALL[usize::from(self.last_park.load(Relaxed))]
    }

    #[inline]
    pub fn set_park(&self, park: Park) {
        self.park.store(park as u8, Relaxed);
        if park != Park::No {
            self.last_park.store(park as u8, Relaxed);
            self.parks.store(self.parks.load(Relaxed).wrapping_add(1), Relaxed);
        }
    }

    /// Keeps what does not change while the thread runs this scheduler.
    pub fn learn(&self, context: &Context, scheduler: &Scheduler) {
        if self.handle.swap(context.handle, Relaxed) != context.handle {
            self.pool_queue.store(scheduler.pool_queue().unwrap_or(0), Relaxed);
            self.pool_head.store(scheduler.pool_head().unwrap_or(0), Relaxed);
        }
        // A worker that is first seen without a budget is far more likely parked than `unconstrained`.
        if scheduler.is_multi_thread && scheduler.has_core() && !context.has_budget {
            let _ = self.task_between_polls.compare_exchange(0, context.task, Relaxed, Relaxed);
        }
    }

    /// For when the thread is known to be between polls, or with 0 to run no scheduler.
    #[inline]
    pub fn set_task_between_polls(&self, task: usize) {
        self.task_between_polls.store(task, Relaxed);
    }

    #[inline]
    pub fn knows_task_between_polls(&self) -> bool {
        self.task_between_polls.load(Relaxed) != 0
    }

    #[inline]
    pub fn is_in_task(&self, context: &Context) -> bool {
        context.task != 0 && context.task != self.task_between_polls.load(Relaxed)
    }

    /// When anybody last saw how far it had got.
    pub fn last_seen(&self) -> u64 {
        self.last_look.load(Relaxed).max(self.last_stood_in.load(Relaxed))
    }

    pub fn watch_main_future(&self, wakes: Weak<Relay>) {
        *self.main_wakes.lock().unwrap_or_else(PoisonError::into_inner) = wakes;
    }

    /// Whether the future in `block_on` is known to have been woken since its poll began.
    pub fn main_future_is_woken(&self) -> bool {
        let wakes = self.main_wakes.lock().unwrap_or_else(PoisonError::into_inner).upgrade();
        wakes.is_some_and(|wakes| wakes.is_woken())
    }

    pub fn warn_of_unseen_parks(&self) {
        self.found.say_once(NO_PARKS);
    }
}
