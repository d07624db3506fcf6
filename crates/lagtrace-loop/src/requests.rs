//! Lets a server say which request its callbacks work for, and tells it when bytes came and went.

use lagtrace_recorder::{Arrivals, RequestId};

use crate::handle::Loop;

impl Loop {
    /// Has the loop time the arrival of its sockets' bytes, from now on. Call it before listening.
    /// It does nothing unless the loop is recorded on the real clock.
    pub fn watch_requests(&self) {
        if self.recorder().is_on() && !self.recorder().is_virtual() {
            self.0.arrivals.get_or_init(|| Arrivals::new(self.now()));
            self.recorder().expect_requests();
        }
    }

    /// In a callback of [`Stream::read`](crate::Stream::read), when its bytes reached the kernel.
    pub fn arrival(&self) -> u64 {
        self.0.last_arrival.get()
    }

    /// The request that the running callback works for.
    #[inline]
    pub fn request(&self) -> Option<RequestId> {
        self.0.trace.request.get()
    }

    /// The rest of the running callback works for this request. So do the callbacks that it schedules
    /// to run once, and the reads of a stream that it writes to. Tell the
    /// [recorder](crate::Recorder::replied) when the request is over.
    #[inline]
    pub fn serve(&self, request: Option<RequestId>) {
        if self.0.trace.request.replace(request) != request {
            self.recorder().serving(self.now(), request);
        }
    }
}
