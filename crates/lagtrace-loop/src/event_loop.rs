//! The loop itself: a run, a turn, and what keeps them going.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::{fmt, io};

use lagtrace_recorder::{LoopInfo, Runtime};

use crate::deferred::Deferred;
use crate::drain::Drain;
use crate::hooks::Hooks;
use crate::immediates::Immediates;
use crate::liveness::Liveness;
use crate::notify::Subscriptions;
use crate::poll::Poller;
use crate::pool::Pool;
use crate::requests::Requests;
use crate::tcp::Sockets;
use crate::timers::Timers;
use crate::trace::Trace;
use crate::{Phase, Recorder, WorkId, kind};

/// An event loop with Node's phases. Clones are handles to the same loop.
///
/// Every callback is handed the loop. One that captures a clone instead keeps the loop from being
/// dropped for as long as it is scheduled.
#[derive(Clone)]
pub struct Loop(pub(crate) Rc<Parts>);

/// No part stays borrowed while a callback runs, so a callback may call anything but `run`.
pub(crate) struct Parts {
    pub timers: RefCell<Timers>,
    pub immediates: RefCell<Immediates>,
    pub hooks: RefCell<Hooks>,
    pub sockets: RefCell<Sockets>,
    pub subscriptions: RefCell<Subscriptions>,
    pub pool: RefCell<Pool>,
    pub deferred: RefCell<Deferred>,
    pub poller: Poller,
    pub drain: Drain,
    pub liveness: Liveness,
    pub requests: Requests,
    pub trace: Trace,
    /// What to call the time outside `run`, unless a language runtime names it.
    program: Cell<Option<WorkId>>,
    turns: Cell<u64>,
    running: Cell<bool>,
    stopping: Cell<bool>,
}

impl Loop {
    /// Makes a loop that records under `lagtrace record`, and otherwise runs untraced.
    ///
    /// What the program does outside [`run`](Self::run) is recorded as a `script` callback at the
    /// caller's line.
    #[track_caller]
    pub fn new() -> io::Result<Self> {
        let info =
            LoopInfo::new(Runtime::Builtin, std::thread::current().name().unwrap_or("unnamed"));
        let ev = Self::with_recorder(Recorder::from_env(info))?;
        lagtrace_stacks::native::sample_this_thread(ev.recorder());
        ev.0.program.set(Some(ev.0.trace.work(kind::SCRIPT, "")));
        ev.return_to_program();
        Ok(ev)
    }

    /// Makes a loop that writes to `recorder` and keeps time by its clock.
    ///
    /// On a virtual clock the loop never sleeps for a timer; it moves the clock to the deadline.
    pub fn with_recorder(recorder: Recorder) -> io::Result<Self> {
        Ok(Self(Rc::new(Parts {
            timers: RefCell::default(),
            immediates: RefCell::default(),
            hooks: RefCell::default(),
            sockets: RefCell::default(),
            subscriptions: RefCell::default(),
            pool: RefCell::default(),
            deferred: RefCell::default(),
            poller: Poller::new()?,
            drain: Drain::default(),
            liveness: Liveness::default(),
            requests: Requests::default(),
            trace: Trace::new(recorder),
            program: Cell::new(None),
            turns: Cell::new(0),
            running: Cell::new(false),
            stopping: Cell::new(false),
        })))
    }

    /// Drains, then turns until nothing keeps the loop alive or [`stop`](Self::stop) is called.
    /// It may be called again afterwards.
    ///
    /// # Errors
    ///
    /// If the operating system refuses to wait for events.
    ///
    /// # Panics
    ///
    /// If called from one of this loop's callbacks. A panic in a job or a callback passes through;
    /// after one in a callback, drop the loop.
    #[track_caller]
    pub fn run(&self) -> io::Result<()> {
        self.run_from(Phase::Timers)
    }

    /// Like [`run`](Self::run), but due timers wait for the end of the first turn. Node evaluates an
    /// ES module from an I/O callback, so the module's immediates come before its timers.
    #[track_caller]
    pub fn run_timers_last(&self) -> io::Result<()> {
        self.run_from(Phase::Pending)
    }

    #[track_caller]
    fn run_from(&self, first: Phase) -> io::Result<()> {
        let _running = Running::begin(self);
        if !self.is_drain_unfinished() {
            self.drain();
        }
        // As in libuv, a loop that is alive here turns once, even if these timers were all it had.
        let mut turns_again = self.is_alive() || first != Phase::Timers;
        if turns_again && first == Phase::Timers {
            self.run_timers();
        }
        while turns_again && !self.is_stopping() {
            self.turn()?;
            turns_again = self.is_alive();
        }
        Ok(())
    }

    /// One turn. As in Node 20, timers close the turn, and also run once before the first.
    fn turn(&self) -> io::Result<()> {
        self.0.turns.set(self.turns() + 1);
        self.run_pending();
        self.run_idle();
        self.run_prepare();
        self.poll()?;
        self.run_pending();
        self.run_check();
        self.run_close();
        self.run_timers();
        Ok(())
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
    pub fn turns(&self) -> u64 {
        self.0.turns.get()
    }

    /// The loop's clock, in nanoseconds.
    #[inline]
    pub fn now(&self) -> u64 {
        self.0.trace.recorder.now()
    }

    /// The recorder that this loop writes to.
    pub fn recorder(&self) -> &Recorder {
        &self.0.trace.recorder
    }

    pub(crate) fn return_to_program(&self) {
        self.0.trace.enter(Phase::Main);
        match self.0.program.get() {
            Some(work) => self.continue_as(work),
            None => self.0.trace.take_over(),
        }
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

/// Hands the thread back to the program when `run` ends, even by a panic.
struct Running<'a>(&'a Loop);

impl<'a> Running<'a> {
    #[track_caller]
    fn begin(ev: &'a Loop) -> Self {
        assert!(
            !ev.0.running.replace(true),
            "`Loop::run` was called from one of the loop's own callbacks"
        );
        Self(ev)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let Self(ev) = self;
        ev.0.running.set(false);
        ev.0.stopping.set(false);
        ev.return_to_program();
    }
}
