//! Remembers when each immediate was queued, and for which request.
//!
//! Node runs immediates in the order of their async ids. So a queue here does what a field on each
//! would, at far less cost.

use std::collections::VecDeque;

use lagtrace_recorder::RequestId;

#[derive(Clone, Copy)]
pub struct Queued {
    pub async_id: u64,
    pub at: u64,
    pub request: Option<RequestId>,
}

#[derive(Default)]
pub struct Immediates {
    waiting: VecDeque<Queued>,
    /// The newest that was waiting when the last check phase began.
    last_due: u64,
}

impl Immediates {
    #[inline]
    pub fn push(&mut self, queued: Queued) {
        self.waiting.push_back(queued);
    }

    /// `None` if it was queued before the recording began.
    #[inline]
    pub fn take(&mut self, async_id: u64) -> Option<Queued> {
        self.forget_before(async_id);
        self.waiting.pop_front_if(|first| first.async_id == async_id)
    }

    /// Those that the phase before did not run have been cleared.
    #[inline]
    pub fn check_starts(&mut self) {
        self.forget_before(self.last_due + 1);
        self.last_due = self.waiting.back().map_or(0, |newest| newest.async_id);
    }

    #[inline]
    fn forget_before(&mut self, async_id: u64) {
        while self.waiting.pop_front_if(|first| first.async_id < async_id).is_some() {}
    }
}
