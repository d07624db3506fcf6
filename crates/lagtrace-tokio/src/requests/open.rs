//! One request, from its arrival until the server has its reply.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll};

use http::header::CONTENT_TYPE;
use http::{HeaderName, Request, Response, StatusCode};
use lagtrace_recorder::format::{Outcome, RequestId};
use lagtrace_recorder::known_method;

use super::answers::{self, Resumed};
use super::connection::Connection;
use super::looks;
use super::naming::{self, Name};
use super::reply::Reply;
use crate::wake::WakeClock;
use crate::worker::{self, Restore};

/// A body of a known size up to this is taken to be in memory, and is written with its head.
const WRITTEN_AT_ONCE: u64 = 64 << 10;
/// Each thread takes this many ids at a time, so that workers do not contend for the counter.
const IDS_AT_A_TIME: u32 = 64;
static TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");

pub(super) struct Open {
    reply: Reply,
    connection: Option<Arc<Connection>>,
    wakes: WakeClock,
    stage: Stage,
    /// When its last poll began, and when that ended.
    polled_at: u64,
    waiting_since: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    New,
    Polled,
    /// It has had to wait, so its route is in the trace.
    Routed,
}

/// Sets up what the calling thread needs in order to time requests.
#[cold]
pub(crate) fn begin_serving() {
    worker::with(|worker| {
        worker.recorder.expect_requests();
        worker.shared.group.serves.store(true, Relaxed);
    });
    looks::follow(worker::now());
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    super::reads::watch();
}

#[inline]
fn new_id() -> RequestId {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    thread_local!(static NEXT: Cell<u32> = const { Cell::new(0) });
    if NEXT.get().is_multiple_of(IDS_AT_A_TIME) {
        worker::join_if_unjoined();
        begin_serving();
        NEXT.set(TAKEN.fetch_add(IDS_AT_A_TIME, Relaxed));
    }
    NEXT.set(NEXT.get().wrapping_add(1));
    RequestId::new(NEXT.get()).unwrap_or(RequestId::MAX)
}

impl Open {
    #[inline]
    pub fn new<B>(request: &Request<B>, connection: Option<Arc<Connection>>) -> Self {
        let arrived =
            connection.as_ref().and_then(|of| of.last_arrival()).unwrap_or_else(worker::now);
        let reply = Reply {
            id: new_id(),
            arrived,
            name: Name::new(known_method(request.method().as_str()), request),
            traceparent: request.headers().get(&TRACEPARENT).cloned().map(Box::new),
            status: 0,
            has_ended: false,
        };
        let wakes = WakeClock::new(answers::time_of_wake, arrived);
        Self { reply, connection, wakes, stage: Stage::New, polled_at: 0, waiting_since: 0 }
    }

    /// Runs some of the service's code, which may name the request.
    #[inline]
    pub fn naming<T>(&mut self, run: impl FnOnce() -> T) -> T {
        naming::collect(&mut self.reply.name, run)
    }

    /// Records one poll of the request's future or body as a callback that works for it. `future` is
    /// where that lies.
    #[inline]
    pub fn poll<T>(
        &mut self,
        future: Range<usize>,
        context: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let (id, waiting_since) = (self.reply.id, self.waiting_since);
        let is_first = self.stage == Stage::New;
        let (name, polled_at) = (&mut self.reply.name, &mut self.polled_at);
        let result = self.wakes.poll(context, |ready_since, context| {
            let ready_since = ready_since.map(|since| since.max(waiting_since));
            let _restore = Restore(worker::with_joined(|worker| {
                let before = worker.begin_serving(id, is_first, ready_since);
                worker.follows_poll(polled_at);
                before
            }));
            let woken_at = ready_since.filter(|_| !is_first);
            let resumed = woken_at.map(|woken_at| Resumed { waiting_since, woken_at });
            let _watch = resumed.and_then(|resumed| answers::watch(resumed, future));
            naming::collect(name, || poll(context))
        });
        if is_first {
            self.stage = Stage::Polled;
        }
        if result.is_pending() {
            self.waits();
        }
        result
    }

    fn waits(&mut self) {
        self.waiting_since = worker::now();
        if std::mem::replace(&mut self.stage, Stage::Routed) != Stage::Routed
            && !self.reply.has_ended
        {
            let Reply { id, name, .. } = &self.reply;
            name.with_route(|route| worker::with(|worker| worker.recorder.routed(*id, route)));
        }
    }

    /// Says whether the reply's body has to be followed.
    #[inline]
    pub fn has_head<B: http_body::Body>(&mut self, response: &Response<B>) -> bool {
        self.reply.status = response.status().as_u16();
        self.reply.name.confirm(response);
        if response.body().size_hint().exact().is_some_and(|bytes| bytes <= WRITTEN_AT_ONCE) {
            if response.status() == StatusCode::SWITCHING_PROTOCOLS {
                self.reply.end(Outcome::Opened);
            }
            return false;
        }
        let content_type = response.headers().get(CONTENT_TYPE);
        if content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream")) {
            self.reply.end(Outcome::Opened);
        }
        true
    }

    /// The server has all of the reply. It is over when that has been written.
    #[inline]
    pub fn has_handed_over(mut self) {
        match self.connection {
            Some(connection) => connection.end_when_written(self.reply),
            None => self.reply.end(Outcome::Answered),
        }
    }
}
