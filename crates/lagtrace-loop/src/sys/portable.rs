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
    pub fn set(&self, delay: Duration) -> io::Result<Option<Duration>> {
        Ok(Some(delay))
    }
}
