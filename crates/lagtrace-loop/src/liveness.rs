//! Counts what keeps the loop alive.

use std::cell::Cell;

use crate::Loop;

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
            timers: self.0.timers.borrow().referenced(),
            immediates: self.0.immediates.borrow().referenced(),
            listeners,
            streams,
            jobs: self.0.pool.borrow().unfinished(),
        }
    }
}

/// The number of referenced, active handles and unfinished requests.
#[derive(Default)]
pub(crate) struct Liveness(Cell<usize>);

impl Liveness {
    #[inline]
    pub fn is_held(&self) -> bool {
        self.0.get() > 0
    }

    #[inline]
    pub fn hold(&self) {
        self.0.set(self.0.get() + 1);
    }

    #[inline]
    pub fn release(&self) {
        self.0.set(self.0.get() - 1);
    }

    /// Sets a handle's flag that says whether it is counted, and the count with it.
    #[inline]
    pub fn set(&self, holds: &mut bool, wanted: bool) {
        self.0.set(self.0.get() + usize::from(wanted) - usize::from(*holds));
        *holds = wanted;
    }
}
