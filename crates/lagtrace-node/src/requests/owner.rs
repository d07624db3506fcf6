//! Whose code a sample has found.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use lagtrace_recorder::RequestId;

use crate::sys::context::SlotReader;

/// It can be asked in a signal handler, or on the watchdog's thread.
#[derive(Default)]
pub struct Owner {
    pub(super) slot: OnceLock<SlotReader>,
    /// The request to assume where the slot has none.
    otherwise: AtomicU32,
}

impl Owner {
    pub fn sample(&self) -> Option<RequestId> {
        self.slot.get()?.sample().or_else(|| self.otherwise())
    }

    pub(super) fn otherwise(&self) -> Option<RequestId> {
        RequestId::new(self.otherwise.load(Relaxed))
    }

    pub(super) fn assume(&self, request: Option<RequestId>) {
        self.otherwise.store(request.map_or(0, RequestId::get), Relaxed);
    }
}
