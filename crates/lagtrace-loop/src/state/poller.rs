//! Asks the system for events.

use std::cell::RefCell;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use mio::event::{Event, Source};
use mio::{Events, Interest, Poll, Token, Waker};

use super::doorbell::Doorbell;
use crate::sys::Alarm;

const ALARM: Token = Token(usize::MAX);
const DOORBELL: Token = Token(usize::MAX - 1);
pub const EVENTS_PER_WAIT: usize = 1024;

pub struct Poller {
    poll: RefCell<(Poll, Events)>,
    pub alarm: Alarm,
    pub doorbell: Arc<Doorbell>,
}

impl Poller {
    pub fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        let alarm = Alarm::new(poll.registry(), ALARM)?;
        let doorbell = Doorbell::new(Waker::new(poll.registry(), DOORBELL)?).into();
        let events = Events::with_capacity(EVENTS_PER_WAIT);
        Ok(Self { poll: RefCell::new((poll, events)), alarm, doorbell })
    }

    pub fn register(
        &self,
        source: &mut impl Source,
        token: Token,
        interest: Interest,
    ) -> io::Result<()> {
        self.poll.borrow().0.registry().register(source, token, interest)
    }

    /// Hands the events of sockets to `note`, and says how many events there were in all.
    #[inline]
    pub fn poll(
        &self,
        timeout: Option<Duration>,
        mut note: impl FnMut(&Event),
    ) -> io::Result<usize> {
        let (poll, events) = &mut *self.poll.borrow_mut();
        poll.poll(events, timeout)?;
        for event in events.iter() {
            match event.token() {
                ALARM => self.alarm.went_off(),
                DOORBELL => {}
                _ => note(event),
            }
        }
        Ok(events.iter().count())
    }
}
