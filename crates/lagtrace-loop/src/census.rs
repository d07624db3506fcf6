//! Counts what keeps the loop alive.

use crate::handle::Loop;

/// How many referenced handles and unfinished jobs a loop has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Census {
    /// Timeouts whose callback has not begun, and intervals.
    pub timers: usize,
    /// Immediates whose callback has not begun.
    pub immediates: usize,
    /// Open TCP listeners.
    pub listeners: usize,
    /// Open TCP streams.
    pub streams: usize,
    /// Jobs that are on the pool or waiting for it.
    pub jobs: usize,
}

impl Loop {
    /// Counts what may be keeping the loop alive. It visits every timer and socket.
    pub fn census(&self) -> Census {
        let (listeners, streams) = self.0.sockets.borrow().referenced();
        Census {
            timers: self.0.timers.borrow().values().filter(|timer| timer.referenced).count(),
            immediates: self.0.immediates.borrow().referenced,
            listeners,
            streams,
            jobs: self.0.pool.borrow().in_flight.len(),
        }
    }
}
