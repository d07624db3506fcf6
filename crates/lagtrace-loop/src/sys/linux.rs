//! Ends a wait with a `timerfd`, because mio rounds a timeout up to whole milliseconds.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime,
};

pub(crate) struct Alarm {
    fd: OwnedFd,
    set_for: Cell<Option<u64>>,
}

impl Alarm {
    pub fn new(registry: &Registry, token: Token) -> io::Result<Self> {
        let fd = timerfd_create(
            TimerfdClockId::Monotonic,
            TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC,
        )?;
        registry.register(&mut SourceFd(&fd.as_raw_fd()), token, Interest::READABLE)?;
        Ok(Self { fd, set_for: Cell::new(None) })
    }

    /// Makes the next wait end by `deadline`, which is after `now`. Returns the timeout to wait with.
    ///
    /// Setting the timer clears its last expiry, so it never has to be read.
    pub fn set(&self, now: u64, deadline: u64) -> io::Result<Option<Duration>> {
        // A server waits far more often than its timers fire, and an early wake-up is harmless.
        if self.set_for.get().is_some_and(|set_for| now < set_for && set_for <= deadline) {
            return Ok(None);
        }
        let it_value = Duration::from_nanos(deadline - now).try_into().map_err(io::Error::other)?;
        timerfd_settime(
            &self.fd,
            TimerfdTimerFlags::empty(),
            &Itimerspec { it_interval: Default::default(), it_value },
        )?;
        self.set_for.set(Some(deadline));
        Ok(None)
    }

    /// To be called for each event with the alarm's token.
    pub fn went_off(&self) {
        self.set_for.set(None);
    }
}
