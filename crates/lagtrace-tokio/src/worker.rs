//! What a loop's thread records by itself: its waits, and the polls and timers that are wrapped.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lagtrace_recorder::{MILLISECOND, Notes, Ready, Recorder, Site, WorkId, kind, monotonic};
use lagtrace_stacks::{ThreadId, with_own_loop};
use tokio::time::Instant;

use crate::layout::{Context, anchor};
use crate::loops::{self, Loop, Park};
use crate::probe::{own_context, probe};
use crate::watch;
use crate::works::{Work, Works};

/// A worker that looks at its I/O more often than this gets a turn in the trace only this often.
const SHORTEST_TURN: u64 = MILLISECOND / 4;
/// Timers tick in milliseconds, and waking takes a moment.
const TIMER_SLACK: u64 = 3 * MILLISECOND;
/// The watchdog can miss this much of a callback before that is mistaken for one long poll.
const LAPSE: u64 = 50 * MILLISECOND;
const LAPSE_CAVEAT: &str = "The watchdog was itself held up for a time. A stall without a stack \
    may therefore be a run of short polls that each slept.";

thread_local! {
    static WORKER: RefCell<Option<Worker>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum State {
    Waiting,
    /// In Tokio's own code.
    #[cfg(tokio_unstable)]
    Scheduling,
    /// In polls that are not seen one by one.
    Unseen,
    Running(WorkId),
}

pub(crate) struct Worker {
    pub recorder: Recorder,
    pub shared: Arc<Loop>,
    state: State,
    /// The state of a busy worker outside the polls that are seen.
    between_polls: State,
    block_on: WorkId,
    works: Works,
    waiting_since: u64,
    /// Since this time it has been idle with every timer that was due by then fired.
    caught_up_to: u64,
    /// The start of one of its latest waits.
    recent_wait: u64,
    /// When the running poll began, and when its task's poll before that did, if that is known.
    poll_began: u64,
    previous_poll: u64,
    /// Counts the times that waiting work went on inside a poll.
    pub resumptions: u32,
    #[cfg(feature = "tower")]
    reading: WorkId,
    any_task: WorkId,
}

/// Calls `act` if this thread has joined its loop. It must not run the program's code.
#[inline]
pub(crate) fn with<T>(act: impl FnOnce(&mut Worker) -> T) -> Option<T> {
    with_own_loop(&WORKER, || None, act)
}

/// Like [`with`], for a thread that is polling a task and so is a loop in any case.
#[inline]
pub(crate) fn with_joined<T>(act: impl FnOnce(&mut Worker) -> T) -> Option<T> {
    with_own_loop(&WORKER, Worker::new, act)
}

/// Makes this thread a loop if it is polling a future, and not as a blocking job.
pub(crate) fn join_if_in_runtime() {
    if let Some(context) = own_context()
        && (context.scheduler != 0 || context.has_budget && context.task == 0)
    {
        with_joined(|worker| {
            worker.shared.runs_main_future.fetch_or(context.scheduler == 0, Relaxed);
        });
    }
}

/// Like [`join_if_in_runtime`], and cheap for a thread that has joined.
#[inline]
pub(crate) fn join_if_unjoined() {
    if with(|_| ()).is_none() {
        join_if_in_runtime();
    }
}

/// The time, from the cheapest clock that this thread has.
#[inline]
pub(crate) fn now() -> u64 {
    with(|worker| worker.recorder.now()).unwrap_or_else(monotonic)
}

/// The thread is about to wait, with no budget. Says whether that is its loop's wait for work.
#[inline]
pub(crate) fn waits(context: &Context, park: Park) -> bool {
    let act = |worker: &mut Worker| {
        let is_park = worker.is_between_polls(context);
        if is_park {
            worker.park(park);
        }
        is_park
    };
    if context.scheduler == 0 { with(act) } else { with_joined(act) }.unwrap_or(false)
}

#[inline]
pub(crate) fn has_waited(context: &Context) {
    with(|worker| {
        let is_in_block_on = context.handle != 0 && worker.shared.runs_main_future.load(Relaxed);
        worker.unpark(context.scheduler != 0 || is_in_block_on && context.task == 0);
    });
}

/// The scheduler looks at its I/O without waiting, as it does every few dozen polls.
#[inline]
pub(crate) fn looks_for_work(context: &Context) {
    /// A task that only yields makes it look after every poll. Then only some looks read the clock.
    const SKIPPED_WHEN_FREQUENT: u8 = 7;
    thread_local!(static TO_SKIP: Cell<u8> = const { Cell::new(0) });
    if context.scheduler == 0 || TO_SKIP.replace(TO_SKIP.get().saturating_sub(1)) > 0 {
        return;
    }
    with_joined(|worker| {
        worker.shared.set_task_between_polls(context.task);
        let since = worker.notes().running_since().unwrap_or(0);
        let elapsed = worker.recorder.now().saturating_sub(since);
        if elapsed < SHORTEST_TURN / 2 {
            TO_SKIP.set(SKIPPED_WHEN_FREQUENT);
        } else if elapsed >= SHORTEST_TURN && !worker.shared.has_backlog.load(Relaxed) {
            worker.enter(worker.between_polls);
        }
    });
}

impl Worker {
    #[cold]
    fn new() -> Option<Self> {
        let name = || std::thread::current().name().unwrap_or("thread").to_owned();
        let shared =
            loops::of_thread(probe()?, ThreadId::current(), anchor(), name, watch::watch_loop)?;
        let recorder = shared.found.attend()?;
        let between_polls = State::Unseen;
        let mut worker = Self {
            state: between_polls,
            between_polls,
            // With no site, a stall is named by its stack, which finds a `LocalSet`'s task too.
            block_on: recorder.work(kind::BLOCK_ON, &Site::default()),
            works: Works::default(),
            waiting_since: 0,
            caught_up_to: 0,
            recent_wait: 0,
            poll_began: 0,
            previous_poll: 0,
            any_task: recorder.work(kind::TASK, &Site::default()),
            resumptions: 0,
            #[cfg(feature = "tower")]
            reading: recorder.work(kind::NET_READ, &Site::default()),
            recorder,
            shared,
        };
        if worker.notes().running_since().is_none() {
            worker.enter(between_polls);
        }
        Some(worker)
    }

    pub fn notes(&self) -> &Notes {
        self.recorder.notes()
    }

    pub fn state(&self) -> State {
        self.state
    }

    /// Every poll of this thread's scheduler is seen, so the time between them is Tokio's own.
    /// `work` says what is spawned at `place`, or that a wrapper records it.
    #[cfg(tokio_unstable)]
    #[inline]
    pub fn begin_hooked_poll(&mut self, place: usize, work: impl FnOnce() -> Option<Work>) {
        self.between_polls = State::Scheduling;
        if let Some(work) = self.works.id_at(&self.recorder, place, work) {
            self.begin(self.recorder.now(), work, None);
        }
    }

    #[inline]
    fn is_between_polls(&self, context: &Context) -> bool {
        let shared = &self.shared;
        if context.scheduler == 0 {
            // A blocking job is no part of the loop that its thread once was.
            shared.set_task_between_polls(0);
            return context.task == 0 || !shared.runs_main_future.load(Relaxed);
        }
        if context.task != 0 && !shared.knows_task_between_polls() {
            self.learn(context);
        }
        !shared.is_in_task(context)
    }

    #[cold]
    fn learn(&self, context: &Context) {
        let scheduler = probe().and_then(|probe| probe.layout.as_ref()?.scheduler(context));
        scheduler.inspect(|scheduler| self.shared.learn(context, scheduler));
    }

    #[inline]
    pub fn park(&mut self, park: Park) {
        self.shared.set_park(park);
        if self.notes().running_since().is_some() {
            self.enter(State::Waiting);
        }
        self.state = State::Waiting;
    }

    #[inline]
    pub fn unpark(&mut self, is_busy: bool) {
        if is_busy {
            self.enter(self.between_polls);
        }
        self.shared.set_park(Park::No);
    }

    #[inline]
    pub fn enter(&mut self, state: State) {
        let now = self.recorder.now();
        match state {
            State::Waiting => {
                self.end_state(now);
                self.waiting_since = now;
                self.recorder.wait(now);
            }
            #[cfg(tokio_unstable)]
            State::Scheduling => {
                self.end_state(now);
                self.recorder.end(now);
            }
            State::Unseen => self.start(now, self.any_task, None),
            State::Running(work) => self.start(now, work, None),
        }
        self.state = state;
    }

    #[inline]
    fn end_state(&mut self, now: u64) {
        match self.notes().running_since() {
            Some(began) if now > began + LAPSE && now > self.shared.last_seen() + LAPSE => {
                self.shared.found.say_once(LAPSE_CAVEAT);
            }
            None if now > self.waiting_since + TIMER_SLACK => {
                self.caught_up_to = self.waiting_since
            }
            // A short wait may only just fire a timer. The wait after it shows that its task has run.
            None if self.waiting_since > self.recent_wait + TIMER_SLACK => {
                let earlier = std::mem::replace(&mut self.recent_wait, self.waiting_since);
                self.caught_up_to = self.caught_up_to.max(earlier.saturating_sub(TIMER_SLACK));
            }
            _ => {}
        }
    }

    /// Returns the state to go back to when the poll is over.
    #[inline]
    pub fn begin_poll(&mut self, work: &Work, ready_since: Option<u64>) -> State {
        let work = self.works.id(&self.recorder, work);
        self.begin(self.recorder.now(), work, ready_since)
    }

    /// The same for a poll that works for a request.
    #[cfg(feature = "tower")]
    #[inline]
    pub fn begin_serving(
        &mut self,
        request: lagtrace_recorder::format::RequestId,
        is_first: bool,
        ready_since: Option<u64>,
    ) -> State {
        let (now, work) =
            (self.recorder.now(), if is_first { self.reading } else { self.any_task });
        let before = self.begin(now, work, ready_since.map(|since| since.min(now)));
        self.recorder.serving(now, Some(request));
        before
    }

    #[inline]
    fn begin(&mut self, now: u64, work: WorkId, ready_since: Option<u64>) -> State {
        self.start(now, work, ready_since);
        match std::mem::replace(&mut self.state, State::Running(work)) {
            // Its wake was not seen.
            State::Waiting => self.between_polls,
            before => before,
        }
    }

    /// Like [`begin_poll`](Self::begin_poll), for the future that was given to `block_on`.
    pub fn begin_main_poll(&mut self, is_worker: bool, ready_since: Option<u64>) -> State {
        self.start(self.recorder.now(), self.block_on, ready_since);
        self.state = State::Running(self.block_on);
        if is_worker { self.between_polls } else { State::Waiting }
    }

    /// For a poll that has just begun. Its task keeps the start of its last one in `polled_at`.
    #[inline]
    pub fn follows_poll(&mut self, polled_at: &mut u64) {
        self.previous_poll = std::mem::replace(polled_at, self.poll_began);
    }

    /// With a short queue a worker soon gets to any task, so each poll is a turn.
    #[inline]
    fn start(&mut self, now: u64, work: WorkId, ready_since: Option<u64>) {
        self.end_state(now);
        (self.poll_began, self.previous_poll) = (now, 0);
        if !self.shared.has_backlog.load(Relaxed) {
            self.recorder.turn();
        }
        self.recorder.start(now, work, ready_since.map_or(Ready::Unknown, Ready::Since));
    }

    /// A timer's `await` has resumed, in the middle of a poll. It was last polled at `polled_at`, and
    /// woke its task at `woken_at`.
    pub fn timer_fired(
        &mut self,
        timer: &Work,
        deadline: Instant,
        period: Duration,
        polled_at: u64,
        woken_at: Option<u64>,
    ) {
        // The start of this poll was not seen, and the timer is what it was woken for.
        if self.state == self.between_polls || self.state == State::Waiting {
            self.enter(self.between_polls);
        }
        let nanoseconds = |duration: Duration| duration.as_nanos().try_into().unwrap_or(u64::MAX);
        // Tokio's clock can be paused, so only its differences carry over to ours.
        let late = nanoseconds(deadline.elapsed());
        let now = self.recorder.now();
        let deadline = now.saturating_sub(late);
        // A worker does not go to sleep while a timer is overdue and its task wants it.
        let has_slept = self.caught_up_to > deadline;
        let was_passed_over = woken_at.is_some_and(|at| self.previous_poll > at.max(deadline));
        if polled_at < deadline && (has_slept || was_passed_over) {
            let place = timer.location;
            return self.shared.found.say_once(&format!(
                "The timer at {}:{} expired while its task was awaiting something else and did not \
                 poll it. That is not counted as lateness.",
                place.file(),
                place.line()
            ));
        }
        let ready = Ready::Timer { deadline, period: nanoseconds(period) };
        let work = self.works.id(&self.recorder, timer);
        self.resume(now, work, ready);
    }

    /// Work that was waiting goes on inside the running poll.
    pub fn resume(&mut self, now: u64, work: WorkId, ready: Ready) {
        self.resumptions = self.resumptions.wrapping_add(1);
        self.recorder.resumed(now, work, ready);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.enter(State::Waiting);
        watch::end_backlogs_of(&self.shared);
        self.recorder.finish();
    }
}

/// Puts the thread back in a state when dropped, as also happens if a poll panics.
pub(crate) struct Restore(pub Option<State>);

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        if let Some(state) = self.0 {
            with(|worker| worker.enter(state));
        }
    }
}
