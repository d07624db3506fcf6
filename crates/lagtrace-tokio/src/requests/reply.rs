//! What the trace is told when a request is over.

use http::HeaderValue;
use lagtrace_recorder::format::{Outcome, RequestId};

use super::naming::Name;
use crate::worker;

/// Dropping it records the request as aborted, unless it has ended.
pub(super) struct Reply {
    pub id: RequestId,
    pub arrived: u64,
    pub name: Name,
    pub traceparent: Option<Box<HeaderValue>>,
    pub status: u16,
    pub has_ended: bool,
}

impl Reply {
    #[inline]
    pub fn end(&mut self, outcome: Outcome) {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.record(outcome);
        }
    }

    fn record(&self, outcome: Outcome) {
        let Self { id: request, arrived, status, .. } = *self;
        let traceparent = || Some(self.traceparent.as_ref()?.to_str().ok()?.to_owned());
        self.name.with_route(|route| {
            worker::with(|worker| {
                let ended = worker.recorder.now();
                let arrived = arrived.min(ended);
                let reply =
                    lagtrace_recorder::Reply { request, route, arrived, ended, status, outcome };
                worker.recorder.replied(reply, traceparent);
            })
        });
    }
}

impl Drop for Reply {
    #[inline]
    fn drop(&mut self) {
        self.end(Outcome::Aborted);
    }
}
