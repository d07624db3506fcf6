//! The poll phase: waiting, and then whatever the wait brought.

use std::cell::{Cell, RefCell};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mio::event::Source;
use mio::{Events, Interest, Poll, Token, Waker};

use crate::sys::Alarm;
use crate::{Loop, Phase};

const ALARM: Token = Token(usize::MAX);
const DOORBELL: Token = Token(usize::MAX - 1);
const EVENTS_PER_WAIT: usize = 1024;

/// A turn can take less time than asking the system for events. No program can tell an answer this
/// many nanoseconds old from a new one: sending a byte to a socket takes longer.
const ANSWER_KEEPS: u64 = 1_000;

/// How other threads get the loop's attention.
pub(crate) struct Doorbell {
    rung: AtomicBool,
    waker: Waker,
}

impl Doorbell {
    pub fn ring(&self) {
        if !self.rung.swap(true, Ordering::AcqRel) {
            // It writes to an eventfd that we own and cannot overflow.
            let _ = self.waker.wake();
        }
    }

    #[inline]
    fn is_rung(&self) -> bool {
        self.rung.load(Ordering::Relaxed)
    }

    fn answer(&self) -> bool {
        self.is_rung() && self.rung.swap(false, Ordering::AcqRel)
    }
}

pub(crate) struct Poller {
    poll: RefCell<(Poll, Events)>,
    alarm: Alarm,
    answer_expires: Cell<u64>,
    pub doorbell: Arc<Doorbell>,
}

impl Poller {
    pub fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        let alarm = Alarm::new(poll.registry(), ALARM)?;
        let doorbell = Doorbell {
            rung: AtomicBool::new(false),
            waker: Waker::new(poll.registry(), DOORBELL)?,
        };
        Ok(Self {
            poll: RefCell::new((poll, Events::with_capacity(EVENTS_PER_WAIT))),
            alarm,
            answer_expires: Cell::new(0),
            doorbell: doorbell.into(),
        })
    }

    pub fn register(
        &self,
        source: &mut impl Source,
        token: Token,
        interest: Interest,
    ) -> io::Result<()> {
        self.poll.borrow().0.registry().register(source, token, interest)
    }
}

impl Loop {
    #[inline]
    pub(crate) fn poll(&self) -> io::Result<()> {
        if self.has_work_now() {
            self.look_for_events()?;
        } else {
            let deadline = self.0.timers.borrow_mut().prepare_to_wait();
            self.wait_for_events(deadline)?;
        }
        if self.has_io() {
            self.run_io();
        }
        Ok(())
    }

    /// Whether poll must not wait.
    #[inline]
    fn has_work_now(&self) -> bool {
        let parts = &self.0;
        parts.immediates.borrow().any_referenced()
            || parts.hooks.borrow().any_idle()
            || !parts.deferred.borrow().is_empty()
            || self.has_io()
            || !self.is_alive()
            || self.is_stopping()
    }

    /// Sockets go first, as in libuv, which leaves signals to the end of the phase.
    fn run_io(&self) {
        // What other threads finish from here on waits for the next turn.
        let rung = self.0.poller.doorbell.answer();
        self.phase(Phase::Poll, || {
            self.serve_ready_sockets();
            if rung {
                self.run_finished_jobs();
                self.run_notified();
            }
        });
        if rung && self.is_stopping() {
            self.0.poller.doorbell.ring();
        }
    }

    /// Only sockets need a system call for this: other threads leave their news in memory.
    #[inline]
    fn look_for_events(&self) -> io::Result<()> {
        self.recorder().turn();
        if !self.0.sockets.borrow().any_open() {
            return Ok(());
        }
        let now = self.now();
        if now < self.0.poller.answer_expires.get() && !self.recorder().is_virtual() {
            return Ok(());
        }
        self.0.poller.answer_expires.set(now + ANSWER_KEEPS);
        self.0.trace.enter(Phase::Poll);
        self.0.trace.take_over();
        self.collect_events(Some(Duration::ZERO))
    }

    /// Waits until something happens, or at most until `deadline`.
    pub(crate) fn wait_for_events(&self, deadline: Option<u64>) -> io::Result<()> {
        let Some(deadline) = deadline else {
            self.0.trace.wait();
            return self.collect_events(None);
        };
        let now = self.now();
        if deadline <= now {
            return self.look_for_events();
        }
        self.0.trace.wait();
        if self.recorder().is_virtual() {
            return self.wait_virtually(Duration::from_nanos(deadline - now));
        }
        self.collect_events(self.0.poller.alarm.set(now, deadline)?)
    }

    /// Virtual time passes only when no job is out and no socket is ready.
    fn wait_virtually(&self, left: Duration) -> io::Result<()> {
        let jobs_are_out = self.0.pool.borrow().is_busy();
        self.collect_events((!jobs_are_out).then_some(Duration::ZERO))?;
        if !jobs_are_out && !self.has_io() {
            self.recorder().advance(left);
        }
        Ok(())
    }

    #[inline]
    fn has_io(&self) -> bool {
        self.0.sockets.borrow().any_ready() || self.0.poller.doorbell.is_rung()
    }

    fn collect_events(&self, timeout: Option<Duration>) -> io::Result<()> {
        let (poll, events) = &mut *self.0.poller.poll.borrow_mut();
        let result = poll.poll(events, timeout);

        if let Some(arrivals) = self.0.requests.arrivals.get().filter(|_| result.is_ok()) {
            let count = events.iter().count();
            arrivals.polled(self.now(), count, timeout != Some(Duration::ZERO));
            if count == EVENTS_PER_WAIT {
                arrivals.poll_was_full();
            }
        }
        let mut sockets = self.0.sockets.borrow_mut();
        for event in events.iter() {
            match event.token() {
                ALARM => self.0.poller.alarm.went_off(),
                DOORBELL => {}
                _ => sockets.note(event),
            }
        }
        result.or_else(
            |error| if error.kind() == io::ErrorKind::Interrupted { Ok(()) } else { Err(error) },
        )
    }
}
