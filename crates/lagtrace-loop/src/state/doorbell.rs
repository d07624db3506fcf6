//! How other threads get the loop's attention.

use std::sync::atomic::{AtomicBool, Ordering};

use mio::Waker;

pub struct Doorbell {
    rung: AtomicBool,
    waker: Waker,
}

impl Doorbell {
    pub fn new(waker: Waker) -> Self {
        Self { rung: AtomicBool::new(false), waker }
    }

    pub fn ring(&self) {
        if !self.rung.swap(true, Ordering::AcqRel) {
            // It writes to an eventfd that we own and cannot overflow.
            let _ = self.waker.wake();
        }
    }

    #[inline]
    pub fn is_rung(&self) -> bool {
        self.rung.load(Ordering::Relaxed)
    }

    /// Whether it has rung since the last answer.
    pub fn answer(&self) -> bool {
        self.is_rung() && self.rung.swap(false, Ordering::AcqRel)
    }
}
