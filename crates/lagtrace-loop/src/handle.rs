//! The loop's handle and its parts. The other modules add what it can do.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::{fmt, io};

use lagtrace_recorder::{Arrivals, Recorder, WorkId};

use crate::state::callback::TimerCallback;
use crate::state::deferred::Deferred;
use crate::state::drain::Drain;
use crate::state::hooks::Hooks;
use crate::state::immediates::Immediates;
use crate::state::liveness::Liveness;
use crate::state::poller::Poller;
use crate::state::pool::Pool;
use crate::state::subscriptions::Subscriptions;
use crate::state::tcp::sockets::Sockets;
use crate::state::timer_lists::{Left, TimerLists};
use crate::state::trace::Trace;

/// An event loop with Node's phases. Clones are handles to the same loop.
///
/// Every callback is handed the loop. One that captures a clone instead keeps the loop from being
/// dropped for as long as it is scheduled.
#[derive(Clone)]
pub struct Loop(pub(crate) Rc<Parts>);

/// No part stays borrowed while a callback runs, so a callback may call anything but `run`.
pub(crate) struct Parts {
    pub timers: RefCell<TimerLists<TimerCallback<Loop>>>,
    pub immediates: RefCell<Immediates<Loop>>,
    pub hooks: RefCell<Hooks<Loop>>,
    pub sockets: RefCell<Sockets<Loop>>,
    pub subscriptions: RefCell<Subscriptions<Loop>>,
    pub pool: RefCell<Pool<Loop>>,
    pub deferred: RefCell<Deferred<Loop>>,
    pub drain: Drain<Loop>,
    pub poller: Poller,
    pub liveness: Liveness,
    pub trace: Trace,
    /// Set once the loop serves requests, if it is recorded.
    pub arrivals: OnceCell<Arrivals>,
    /// When the bytes that were read last reached the kernel.
    pub last_arrival: Cell<u64>,
    /// Until this time, a turn that does not wait need not ask the system for events.
    pub next_poll: Cell<u64>,
    pub polls_every_turn: Cell<bool>,
    /// What to call the time outside `run`, unless a language runtime names it.
    pub program: Cell<Option<WorkId>>,
    /// The time by which the latest timers phase judged what is due.
    pub timers_due_by: Cell<u64>,
    /// During the drain after a timer, what that phase has yet to do.
    pub timers_left: Cell<Left>,
    pub turns: Cell<u64>,
    pub running: Cell<bool>,
    pub stopping: Cell<bool>,
}

impl Loop {
    /// Makes a loop that writes to `recorder` and keeps time by its clock.
    ///
    /// On a virtual clock the loop never sleeps for a timer; it moves the clock to the deadline.
    pub fn with_recorder(recorder: Recorder) -> io::Result<Self> {
        Ok(Self(Rc::new(Parts {
            timers: TimerLists::new().into(),
            immediates: Immediates::new().into(),
            hooks: Hooks::new().into(),
            sockets: Sockets::new().into(),
            subscriptions: RefCell::default(),
            pool: Pool::new().into(),
            deferred: Deferred::new().into(),
            drain: Drain::new(),
            poller: Poller::new()?,
            liveness: Liveness::default(),
            trace: Trace::new(recorder),
            arrivals: OnceCell::new(),
            last_arrival: Cell::new(0),
            next_poll: Cell::new(0),
            polls_every_turn: Cell::new(false),
            program: Cell::new(None),
            timers_due_by: Cell::new(0),
            timers_left: Cell::new(Left::Nothing),
            turns: Cell::new(0),
            running: Cell::new(false),
            stopping: Cell::new(false),
        })))
    }

    /// Makes [`run`](Self::run) return as soon as the current callback does, with no drain.
    /// Whatever is still scheduled stays so, for the next run.
    pub fn stop(&self) {
        self.0.stopping.set(true);
    }

    /// Whether [`stop`](Self::stop) has been called and `run` has yet to return.
    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.0.stopping.get()
    }

    /// Whether a referenced handle or an unfinished request would keep [`run`](Self::run) turning.
    #[inline]
    pub fn is_alive(&self) -> bool {
        self.0.liveness.is_held()
    }

    /// How many turns have begun.
    #[inline]
    pub fn turns(&self) -> u64 {
        self.0.turns.get()
    }

    /// The loop's clock, in nanoseconds.
    #[inline]
    pub fn now(&self) -> u64 {
        self.0.trace.recorder.now()
    }

    /// The recorder that this loop writes to.
    #[inline]
    pub fn recorder(&self) -> &Recorder {
        &self.0.trace.recorder
    }
}

impl fmt::Debug for Loop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loop")
            .field("alive", &self.is_alive())
            .field("turns", &self.turns())
            .finish()
    }
}
