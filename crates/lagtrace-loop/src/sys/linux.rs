//! Ends a wait with a `timerfd`, because mio rounds a timeout up to whole milliseconds.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime,
};

pub(crate) struct Alarm(OwnedFd);

impl Alarm {
    pub fn new(registry: &Registry, token: Token) -> io::Result<Self> {
        let fd = timerfd_create(
            TimerfdClockId::Monotonic,
            TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC,
        )?;
        registry.register(&mut SourceFd(&fd.as_raw_fd()), token, Interest::READABLE)?;
        Ok(Self(fd))
    }

    /// Makes the next wait end after `delay`, which is not zero. Returns the timeout to wait with.
    ///
    /// Setting the timer also clears its last expiry, so it never has to be read.
    pub fn set(&self, delay: Duration) -> io::Result<Option<Duration>> {
        let it_value = delay.try_into().map_err(io::Error::other)?;
        timerfd_settime(
            &self.0,
            TimerfdTimerFlags::empty(),
            &Itimerspec { it_interval: Default::default(), it_value },
        )?;
        Ok(None)
    }
}
