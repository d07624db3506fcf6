//! What a connection's socket and its requests share.
#![cfg_attr(not(feature = "axum"), allow(dead_code))]

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lagtrace_recorder::format::Outcome;

use super::reply::Reply;

#[derive(Default)]
pub(crate) struct Connection {
    /// When the bytes that were read last had reached the kernel, or 0.
    arrival: AtomicU64,
    /// Replies that the server has and the kernel has not.
    unwritten: Mutex<Vec<Reply>>,
    has_unwritten: AtomicBool,
}

impl Connection {
    pub fn has_read(&self, arrival: u64) {
        self.arrival.store(arrival, Relaxed);
    }

    pub fn last_arrival(&self) -> Option<u64> {
        Some(self.arrival.load(Relaxed)).filter(|&at| at != 0)
    }

    fn unwritten(&self) -> MutexGuard<'_, Vec<Reply>> {
        self.unwritten.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(super) fn end_when_written(&self, request: Reply) {
        let mut unwritten = self.unwritten();
        unwritten.push(request);
        self.has_unwritten.store(true, Relaxed);
    }

    /// All that the server had is in the kernel.
    #[inline]
    pub fn has_flushed(&self) {
        if self.has_unwritten.load(Relaxed) {
            let mut unwritten = self.unwritten();
            self.has_unwritten.store(false, Relaxed);
            unwritten.iter_mut().for_each(|request| request.end(Outcome::Answered));
            unwritten.clear();
        }
    }
}
