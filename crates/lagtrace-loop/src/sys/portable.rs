//! Leaves the end of a wait to mio's own timeout.

use std::io;
use std::time::Duration;

use mio::{Registry, Token};

pub(crate) struct Alarm;

impl Alarm {
    pub fn new(_: &Registry, _: Token) -> io::Result<Self> {
        Ok(Self)
    }

    /// Returns the timeout to wait with.
    pub fn set(&self, now: u64, deadline: u64) -> io::Result<Option<Duration>> {
        Ok(Some(Duration::from_nanos(deadline - now)))
    }

    pub fn went_off(&self) {}
}
