//! The threads that are loops in the trace. Either the thread or the watchdog may begin one.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use lagtrace_recorder::{LoopInfo, Notes, Runtime, Unattended, kind, monotonic};
use lagtrace_stacks::ThreadId;
use lagtrace_stacks::native::NativeCapture;

use crate::layout::{Context, Scheduler};
use crate::start::Probe;
use crate::wake::Relay;
use crate::watch;

const UNKNOWN_TOKIO: &str = "This Tokio is not one that lagtrace knows. Only the runtimes that \
    lagtrace_tokio built were recorded, and in them only blocking calls count as stalls.";
const NO_PARKS: &str = "This program is linked statically, so on runtimes that lagtrace_tokio did \
    not build, busy time is known only to within 5 ms at a time.";

static LOOPS: Mutex<Loops> =
    Mutex::new(Loops { threads: BTreeMap::new(), groups: BTreeMap::new(), last_group: 0 });

struct Loops {
    threads: BTreeMap<ThreadId, Arc<Loop>>,
    /// For each runtime's handle: its number, and how many workers it has had.
    groups: BTreeMap<usize, (u32, usize)>,
    last_group: u32,
}

fn loops() -> MutexGuard<'static, Loops> {
    LOOPS.lock().unwrap_or_else(PoisonError::into_inner)
}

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
    pub thread: ThreadId,
    pub anchor: usize,
    pub group: u32,
    pub notes: Notes,
    pub capture: NativeCapture,
    /// The recording, until the thread takes it over.
    pub unattended: Mutex<Option<Unattended>>,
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
    /// Its runtime's handle, and the address of the length of that runtime's pool's queue.
    pub handle: AtomicUsize,
    pub pool_queue: AtomicUsize,
    pub last_look: AtomicU64,
    caveats: Mutex<Vec<String>>,
}

/// The loop of a thread, which is begun if there is none. `name` is asked only then.
pub(crate) fn of_thread(
    probe: &'static Probe,
    thread: ThreadId,
    anchor: usize,
    name: impl FnOnce() -> String,
) -> Option<Arc<Loop>> {
    if probe.process != std::process::id() {
        // A forked child may have inherited the lock held.
        return None;
    }
    let mut loops = loops();
    loops.threads.retain(|_, other| other.notes.is_open());
    if let Some(known) = loops.threads.get(&thread) {
        return Some(known.clone());
    }
    let context =
        probe.layout.as_ref().and_then(|layout| layout.context(anchor)).unwrap_or_default();
    let scheduler = probe.layout.as_ref().and_then(|layout| layout.scheduler(&context));
    let is_worker = scheduler.as_ref().is_some_and(|scheduler| scheduler.is_multi_thread);
    let (group, index) = loops.enter_group(context.handle, is_worker);
    let name = if is_worker { format!("{}-{index}", name()) } else { name() };
    let info = LoopInfo { group, ..LoopInfo::new(Runtime::Tokio, &name) };
    let unattended = Unattended::begin(probe.folder, info, thread.number())?;

    let new = Arc::new(Loop {
        thread,
        anchor,
        group,
        notes: unattended.notes().clone(),
        capture: NativeCapture::default(),
        unattended: Mutex::new(Some(unattended)),
        park: AtomicU8::new(Park::No as u8),
        last_park: AtomicU8::new(Park::No as u8),
        parks: AtomicUsize::new(0),
        task_between_polls: AtomicUsize::new(0),
        has_backlog: AtomicBool::new(false),
        runs_main_future: AtomicBool::new(false),
        main_wakes: Mutex::default(),
        handle: AtomicUsize::new(0),
        pool_queue: AtomicUsize::new(0),
        last_look: AtomicU64::new(0),
        caveats: Mutex::default(),
    });
    let (now, began) = (monotonic(), new.notes.running_since());
    if context.has_budget || thread == ThreadId::current() {
        new.notes.seen_to_start(now, began, kind::TASK, false);
    } else {
        new.notes.seen_to_wait(now, began.unwrap_or(0));
    }
    // A spawned thread has its own variables right above its stack.
    new.capture.end_stacks_at(anchor);
    scheduler.inspect(|scheduler| new.learn(&context, scheduler));
    match &probe.layout {
        Some(layout) => layout.gaps().for_each(|sentence| new.notes.caveat(sentence)),
        None => new.notes.caveat(UNKNOWN_TOKIO),
    }
    loops.threads.insert(thread, new.clone());
    drop(loops);
    watch::watch_loop(probe, &new);
    Some(new)
}

/// Those that have not ended.
pub(crate) fn all() -> Vec<Arc<Loop>> {
    let mut loops = loops();
    loops.threads.retain(|_, other| other.notes.is_open());
    loops.threads.values().cloned().collect()
}

impl Loops {
    /// Gives the number of the runtime with this handle, and the thread's among its workers.
    fn enter_group(&mut self, handle: usize, is_worker: bool) -> (u32, usize) {
        let Self { threads, groups, last_group } = self;
        // A later runtime may get the address of one that has ended.
        groups.retain(|_, (group, _)| threads.values().any(|other| other.group == *group));
        let (group, workers) = groups.entry(handle).or_insert_with(|| {
            *last_group += 1;
            (*last_group, 0)
        });
        (*group, std::mem::replace(workers, *workers + usize::from(is_worker)))
    }
}

impl Loop {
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

    pub fn watch_main_future(&self, wakes: Weak<Relay>) {
        *self.main_wakes.lock().unwrap_or_else(PoisonError::into_inner) = wakes;
    }

    /// Whether the future in `block_on` is known to have been woken since its poll began.
    pub fn main_future_is_woken(&self) -> bool {
        let wakes = self.main_wakes.lock().unwrap_or_else(PoisonError::into_inner).upgrade();
        wakes.is_some_and(|wakes| wakes.is_woken())
    }

    pub fn warn_of_unseen_parks(&self) {
        self.say_once(NO_PARKS);
    }

    /// Adds a caveat, unless the loop has it.
    pub fn say_once(&self, sentence: &str) {
        let mut said = self.caveats.lock().unwrap_or_else(PoisonError::into_inner);
        if !said.iter().any(|earlier| earlier == sentence) {
            said.push(sentence.to_owned());
            self.notes.caveat(sentence);
        }
    }
}
