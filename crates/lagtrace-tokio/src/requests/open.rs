//! One request, from its arrival until it is recorded as over.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll};

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use lagtrace_recorder::format::{Outcome, RequestId};
use lagtrace_recorder::{Reply, known_method};

use super::Connection;
use super::naming::{self, Name};
use crate::wake::WakeClock;
use crate::worker::{self, Restore};

/// A body of a known size up to this is taken to be in memory, and is written with its head.
const WRITTEN_AT_ONCE: u64 = 64 << 10;

/// Dropping it records the request as aborted, unless it has ended.
pub(crate) struct Open {
    id: RequestId,
    arrived: u64,
    name: Name,
    traceparent: Option<HeaderValue>,
    status: u16,
    connection: Option<Arc<Connection>>,
    wakes: WakeClock,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    New,
    Polled,
    /// It has had to wait, so its route is in the trace.
    Routed,
    Ended,
}

impl Open {
    pub fn new<B>(request: &Request<B>, connection: Option<Arc<Connection>>) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let arrived =
            connection.as_ref().and_then(|of| of.last_arrival()).unwrap_or_else(worker::now);
        Self {
            id: RequestId::new(NEXT.fetch_add(1, Relaxed)).unwrap_or(RequestId::MAX),
            arrived,
            name: Name::new(known_method(request.method().as_str()), request),
            traceparent: request.headers().get("traceparent").cloned(),
            status: 0,
            connection,
            wakes: WakeClock::ready_since(arrived),
            stage: Stage::New,
        }
    }

    /// Runs some of the service's code, which may name the request.
    #[inline]
    pub fn naming<T>(&mut self, run: impl FnOnce() -> T) -> T {
        naming::collect(&mut self.name, run)
    }

    /// Records one poll of the request's future or body as a callback that works for it.
    #[inline]
    pub fn poll<T>(
        &mut self,
        context: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let ready_since = self.wakes.begin_poll(context);
        let is_first = self.stage == Stage::New;
        let restore = Restore(worker::with_joined(|worker| {
            worker.begin_serving(self.id, is_first, ready_since)
        }));
        let mut context = Context::from_waker(self.wakes.waker(context));
        let result = naming::collect(&mut self.name, || poll(&mut context));
        drop(restore);
        if is_first {
            self.stage = Stage::Polled;
        }
        if result.is_pending() && self.stage == Stage::Polled {
            self.stage = Stage::Routed;
            self.name
                .with_route(|route| worker::with(|worker| worker.recorder.routed(self.id, route)));
        }
        result
    }

    /// Gives the request back if its body has to be followed.
    pub fn has_head<B: http_body::Body>(mut self, response: &Response<B>) -> Option<Self> {
        self.status = response.status().as_u16();
        self.name.confirm(response);
        if response.body().size_hint().exact().is_some_and(|bytes| bytes <= WRITTEN_AT_ONCE) {
            if response.status() == StatusCode::SWITCHING_PROTOCOLS {
                self.end(Outcome::Opened);
            } else {
                self.has_handed_over();
            }
            return None;
        }
        let content_type = response.headers().get(CONTENT_TYPE);
        if content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream")) {
            self.end(Outcome::Opened);
        }
        Some(self)
    }

    /// The server has all of the reply. It is over when that has been written.
    pub fn has_handed_over(mut self) {
        match self.connection.take() {
            Some(connection) => connection.end_when_written(self),
            None => self.end(Outcome::Answered),
        }
    }

    pub fn end(&mut self, outcome: Outcome) {
        if std::mem::replace(&mut self.stage, Stage::Ended) == Stage::Ended {
            return;
        }
        let Self { id: request, arrived, status, .. } = *self;
        let traceparent = || Some(self.traceparent.as_ref()?.to_str().ok()?.to_owned());
        self.name.with_route(|route| {
            worker::with(|worker| {
                let ended = worker.recorder.now();
                let reply =
                    Reply { request, route, arrived: arrived.min(ended), ended, status, outcome };
                worker.recorder.replied(reply, traceparent);
            })
        });
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.end(Outcome::Aborted);
    }
}
