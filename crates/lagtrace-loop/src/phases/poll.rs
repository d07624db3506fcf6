//! The poll phase: waiting, and then whatever the wait brought.

use std::io;
use std::time::Duration;

use lagtrace_recorder::Phase;

use crate::handle::Loop;
use crate::state::poller::EVENTS_PER_WAIT;

/// A turn can take less time than asking the system for events. No program can tell an answer this
/// many nanoseconds old from a new one: sending a byte to a socket takes longer.
const SHORTEST_POLL_INTERVAL: u64 = 1_000;

impl Loop {
    /// Has every turn ask the system for events, as libuv does. By default a turn that does not
    /// wait asks only while a socket is open, and at most once a microsecond.
    pub fn poll_on_every_turn(&self) {
        self.0.polls_every_turn.set(true);
    }

    #[inline]
    pub(crate) fn poll(&self) -> io::Result<()> {
        if self.has_work_now() {
            self.look_for_events()?;
        } else {
            self.0.timers.borrow_mut().close_batch();
            let deadline = self.0.timers.borrow().next_deadline();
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
        parts.immediates.borrow().referenced > 0
            || !parts.hooks.borrow().idle.is_empty()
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

    #[inline]
    fn look_for_events(&self) -> io::Result<()> {
        self.recorder().turn();
        if !self.0.polls_every_turn.get() {
            // Only sockets need a system call: other threads leave their news in memory.
            if !self.0.sockets.borrow().any_open() {
                return Ok(());
            }
            let now = self.now();
            if now < self.0.next_poll.get() && !self.recorder().is_virtual() {
                return Ok(());
            }
            self.0.next_poll.set(now + SHORTEST_POLL_INTERVAL);
        }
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
        let jobs_are_out = !self.0.pool.borrow().in_flight.is_empty();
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
        let mut sockets = self.0.sockets.borrow_mut();
        let count = match self.0.poller.poll(timeout, |event| sockets.note(event)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            result => result?,
        };
        if let Some(arrivals) = self.0.arrivals.get() {
            arrivals.polled(self.now(), count, timeout != Some(Duration::ZERO));
            if count == EVENTS_PER_WAIT {
                arrivals.poll_was_full();
            }
        }
        Ok(())
    }
}
