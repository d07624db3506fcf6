//! The calling thread as a loop in the trace.

use std::cell::RefCell;
use std::time::Duration;

use lagtrace_recorder::{LoopInfo, Notes, Ready, Recorder, Runtime, Site, WorkId, kind, monotonic};
use tokio::runtime::{Handle, worker_index};
use tokio::time::Instant;

use crate::group::Group;
use crate::sampler::{self, Seat, Watched};
use crate::works::{Work, Works};

const CAVEAT: &str = if cfg!(tokio_unstable) {
    "Waits are measured only for tasks from lagtrace_tokio::spawn and timers from lagtrace_tokio::time."
} else {
    "Polls and waits are measured only for tasks from lagtrace_tokio::spawn and timers from \
     lagtrace_tokio::time. Other tasks show as stretches of busy time, and in stalls."
};

thread_local! {
    static WORKER: RefCell<Option<Worker>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum State {
    Waiting,
    /// In Tokio's own code.
    Scheduling,
    Running(WorkId),
}

pub(crate) struct Worker {
    recorder: Recorder,
    group: u32,
    state: State,
    /// The state of a busy worker outside the polls that are seen.
    between_polls: State,
    block_on: WorkId,
    works: Works,
    /// The group and index of the seat that the sampler was last given.
    seat: Option<(u32, usize)>,
    watched: Watched,
}

/// Calls `act` if this thread is a loop. It must not run the program's code.
#[inline]
pub(crate) fn with<T>(act: impl FnOnce(&mut Worker) -> T) -> Option<T> {
    WORKER.try_with(|worker| worker.try_borrow_mut().ok()?.as_mut().map(act)).ok()?
}

/// Makes this thread a loop, unless it is one.
#[inline]
pub(crate) fn join(group: &Group) {
    if with(|_| ()).is_none() {
        let _ = WORKER.try_with(|slot| slot.replace(Some(Worker::new(group))));
        if worker_index().is_some() {
            group.count_worker();
        }
    }
}

/// Ends this thread's loop, if it belongs to `group`. A worker's loop ends with its thread.
pub(crate) fn leave(group: &Group) {
    let _ = WORKER.try_with(|slot| {
        let worker = slot.borrow_mut().take_if(|worker| worker.group == group.id);
        drop(worker);
    });
}

/// The time, from the cheapest clock that this thread has.
#[inline]
pub(crate) fn now() -> u64 {
    with(|worker| worker.recorder.now()).unwrap_or_else(monotonic)
}

pub(crate) fn park(group: &Group) {
    join(group);
    with(|worker| {
        worker.find_seat(group);
        worker.enter(State::Waiting);
    });
}

pub(crate) fn unpark() {
    with(|worker| worker.enter(worker.between_polls));
}

impl Worker {
    #[cold]
    fn new(group: &Group) -> Self {
        let thread = std::thread::current();
        let name = match (thread.name().unwrap_or("thread"), worker_index()) {
            (name, Some(index)) if Handle::current().metrics().num_workers() > 1 => {
                format!("{name}-{index}")
            }
            (name, _) => name.to_owned(),
        };
        let info = LoopInfo { group: group.id, ..LoopInfo::new(Runtime::Tokio, &name) };
        let recorder = Recorder::from_env(info);
        let mut worker = Self {
            group: group.id,
            state: State::Scheduling,
            between_polls: match cfg!(tokio_unstable) {
                true => State::Scheduling,
                false => State::Running(recorder.work(kind::TASK, &Site::default())),
            },
            // With no site, a stall is named by its stack, which finds a `LocalSet`'s task too.
            block_on: recorder.work("block_on", &Site::default()),
            works: Works::default(),
            seat: None,
            watched: Watched::new(&recorder),
            recorder,
        };
        worker.recorder.notes().caveat(CAVEAT);
        worker.find_seat(group);
        worker
    }

    pub fn notes(&self) -> &Notes {
        self.recorder.notes()
    }

    pub fn state(&self) -> State {
        self.state
    }

    /// Returns the address that stacks ended at before.
    pub fn end_stacks_at(&self, address: u64) -> u64 {
        self.watched.stack_base.replace(address)
    }

    /// Tells the sampler which worker this thread is now, if any.
    pub fn find_seat(&mut self, group: &Group) {
        let seat = worker_index().map(|index| (group.id, index));
        if std::mem::replace(&mut self.seat, seat) != seat {
            self.watched.set_seat(
                seat.map(|(_, index)| Seat { metrics: Handle::current().metrics(), index }),
            );
        }
    }

    #[inline]
    pub fn enter(&mut self, state: State) {
        let now = self.recorder.now();
        if let Some(began) = self.notes().running_since() {
            self.watched.callback_ends(began, now);
        }
        match state {
            State::Waiting => self.recorder.wait(now),
            State::Scheduling => self.recorder.end(now),
            State::Running(work) => self.start(now, work, None),
        }
        self.state = state;
    }

    /// Returns the state to go back to when the poll is over.
    #[inline]
    pub fn begin_poll(&mut self, work: &Work, ready_since: Option<u64>) -> State {
        let work = self.works.id(&self.recorder, work);
        self.start(self.recorder.now(), work, ready_since);
        std::mem::replace(&mut self.state, State::Running(work))
    }

    /// Like [`begin_poll`](Self::begin_poll), for the future that was given to `block_on`.
    pub fn begin_main_poll(&mut self, group: &Group, ready_since: Option<u64>) -> State {
        self.find_seat(group);
        self.start(self.recorder.now(), self.block_on, ready_since);
        self.state = State::Running(self.block_on);
        // A thread without a seat sleeps between polls, and calls no hook to say so.
        if self.seat.is_some() { self.between_polls } else { State::Waiting }
    }

    /// A worker may take any task next, so each poll is a turn.
    #[inline]
    fn start(&self, now: u64, work: WorkId, ready_since: Option<u64>) {
        self.recorder.turn();
        self.recorder.start(now, work, ready_since.map_or(Ready::Unknown, Ready::Since));
    }

    /// A timer's `await` has resumed, in the middle of a poll.
    pub fn timer_fired(&mut self, timer: &Work, deadline: Instant, period: Duration) {
        match self.state {
            State::Waiting => return,
            // The start of this poll was not seen, and the timer is what it was woken for.
            state if state == self.between_polls => self.enter(state),
            _ => {}
        }
        let nanoseconds = |duration: Duration| duration.as_nanos().try_into().unwrap_or(u64::MAX);
        // Tokio's clock can be paused, so only its differences carry over to ours.
        let late = nanoseconds(deadline.elapsed());
        let now = self.recorder.now();
        let ready =
            Ready::Timer { deadline: now.saturating_sub(late), period: nanoseconds(period) };
        self.recorder.resumed(now, self.works.id(&self.recorder, timer), ready);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.enter(State::Waiting);
        sampler::flush();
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
