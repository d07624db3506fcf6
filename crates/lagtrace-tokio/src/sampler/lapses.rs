//! Notices when the watchdog has missed enough of a callback to mistake it for a stall.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::naming::Destination;

const LAPSE_NS: u64 = 50_000_000;
const CAVEAT: &str = "The watchdog was itself held up for a time. A stall without a stack may \
    therefore be a run of short polls.";

pub(super) struct Lapses {
    last_look: AtomicU64,
    destination: Arc<Destination>,
}

impl Lapses {
    pub fn new(destination: Arc<Destination>) -> Self {
        Self { last_look: AtomicU64::new(0), destination }
    }

    pub fn look(&self, callback_began: u64, now: u64) {
        self.check(callback_began, now);
        self.last_look.store(now, Ordering::Relaxed);
    }

    #[inline]
    pub fn check(&self, callback_began: u64, now: u64) {
        if now > callback_began + LAPSE_NS
            && now > self.last_look.load(Ordering::Relaxed) + LAPSE_NS
        {
            self.destination.caveat_once(CAVEAT);
        }
    }
}
