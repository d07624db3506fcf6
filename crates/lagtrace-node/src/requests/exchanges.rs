//! What the probe's script reports: that a request has started, has a route, or has ended.

use std::cell::Cell;

use lagtrace_recorder::{MILLISECOND, Outcome, Reply, RequestId};

use super::naming::{Clues, Target};
use super::sockets::{Protocol, Socket};
use super::{InFlight, Running, Watching};
use crate::sys::context::{ID_LIMIT, Slot};

const NO_ARRIVALS: &str = "Some requests came by a socket that has no arrival times, such as a Unix \
    socket. Their latency lacks the time until the loop first looked at it.";
/// More requests than this are in flight only if their ends are being missed.
const MAX_IN_FLIGHT: usize = 1 << 20;
/// A callback that has run this long may never return.
const HUNG: u64 = 250 * MILLISECOND;

/// Ids are even for requests and odd for jobs. They go on from one attachment to the next, since
/// the program's promises and timers may still hold old ones.
fn next_id(is_job: bool) -> RequestId {
    thread_local!(static LAST: Cell<u32> = const { Cell::new(0) });
    let even = LAST.get() % (ID_LIMIT - 4) + 2;
    LAST.set(even);
    RequestId::new(even + u32::from(is_job)).unwrap_or(RequestId::MIN)
}

impl Watching {
    pub fn accepted(&self, fd: i32) {
        *self.sockets.borrow_mut().get(fd) = Socket::accepted();
    }

    /// A stream that a request opened has closed.
    pub fn stream_ends(&self, request: RequestId) {
        if let Some(fd) = self.opened.borrow_mut().remove(&request) {
            self.sockets.borrow_mut().get(fd).opener.take_if(|opener| *opener == request);
        }
    }

    #[inline]
    pub fn request_starts(&self, fd: i32, protocol: Protocol, target: Target) -> Option<RequestId> {
        let (mut sockets, mut in_flight) = (self.sockets.borrow_mut(), self.in_flight.borrow_mut());
        if in_flight.len() >= MAX_IN_FLIGHT {
            return None;
        }
        let (request, socket) = (next_id(false), sockets.get(fd));
        let arrived =
            socket.request_starts(request, protocol).unwrap_or_else(|| self.recorder.now());
        if socket.is_blind && !self.was_blind.replace(true) {
            self.recorder.notes().caveat(NO_ARRIVALS);
        }
        in_flight.insert(
            request,
            InFlight { arrived, socket: fd, target, name: None, is_routed: false },
        );
        // Reading and parsing it are the request's own work.
        let running = self.callback.get();
        let is_first = running.unread == Some(fd) && running.seen.is_none();
        self.take_over(request, if is_first { 0 } else { self.recorder.now() });
        Some(request)
    }

    #[inline]
    fn take_over(&self, request: RequestId, at: u64) {
        self.recorder.serving(at, Some(request));
        self.callback.set(Running {
            unread: None,
            seen: Some((request, at)),
            ..self.callback.get()
        });
        self.hooks.slot.enter(Some(request));
        self.owner.assume(None);
    }

    /// Whether the running callback has brought a request already.
    #[inline]
    pub fn has_started_one(&self) -> bool {
        let running = self.callback.get();
        running.is_read && running.unread.is_none()
    }

    /// `is_read_whole` says that the next byte on its socket will be another request's.
    #[inline]
    pub fn request_ends(
        &self,
        request: RequestId,
        clues: Clues,
        (mut outcome, is_read_whole): (Outcome, bool),
        traceparent: impl FnOnce() -> Option<String>,
    ) {
        let Some(known) = self.in_flight.borrow_mut().remove(&request) else { return };
        let mut sockets = self.sockets.borrow_mut();
        let (socket, mut status) = (sockets.get(known.socket), clues.status);
        // A stream of HTTP/2 closes as its last frame is sent, and its socket's last write may be another's.
        let is_shared = matches!(socket.latest, Some((_, Protocol::Http2)));
        let has_written =
            socket.last_write > known.arrived && outcome != Outcome::Aborted && !is_shared;
        let ended = if has_written { socket.last_write } else { self.recorder.now() };
        if socket.latest == Some((request, Protocol::Upgrade)) {
            status = socket.upgrade_status;
            if status >= 300 {
                outcome = Outcome::Answered;
            }
        }
        if outcome == Outcome::Opened {
            socket.opener = socket.only_request().map(|(request, _)| request);
            self.opened.borrow_mut().insert(request, known.socket);
        }
        socket.request_ends(is_read_whole);

        let mut naming = self.naming.borrow_mut();
        let route = known
            .name
            .as_deref()
            .unwrap_or_else(|| naming.route(&known.target, Clues { status, ..clues }));
        self.recorder.replied(
            Reply { request, route, arrived: known.arrived, ended, status, outcome },
            traceparent,
        );
    }

    /// Names the route of a request that goes on.
    pub fn routed(&self, request: RequestId, clues: Clues) {
        if let Some(known) = self.in_flight.borrow_mut().get_mut(&request)
            && known.name.is_none()
        {
            known.is_routed = true;
            self.recorder.routed(request, self.naming.borrow_mut().route(&known.target, clues));
        }
    }

    /// JavaScript is interrupted, so no router can be asked. A request that hangs is named by its
    /// path, until the script can do better.
    pub fn name_if_hung(&self) {
        let running_since = self.recorder.notes().running_since();
        if running_since.is_some_and(|since| self.recorder.now() >= since + HUNG)
            && let Some(request) = self.owner.sample()
            && let Some(socket) = self.socket_of_unrouted(request)
        {
            self.routed(request, Clues::default());
            self.to_review.borrow_mut().push(socket);
        }
    }

    fn socket_of_unrouted(&self, request: RequestId) -> Option<i32> {
        let in_flight = self.in_flight.borrow();
        in_flight.get(&request).filter(|known| !known.is_routed).map(|known| known.socket)
    }

    /// The program names the current request. Without one, a job begins, which this gives.
    pub fn name_work(&self, name: &str) -> Option<RequestId> {
        if let Some(request) = self.starter()
            && let Some(known) = self.in_flight.borrow_mut().get_mut(&request)
        {
            (known.name, known.is_routed) = (Some(name.into()), true);
            self.recorder.routed(request, name);
            return None;
        }
        let (request, now) = (next_id(true), self.recorder.now());
        self.take_over(request, now);
        let job = Reply {
            request,
            route: name,
            arrived: now,
            ended: now,
            status: 0,
            outcome: Outcome::Job,
        };
        self.recorder.replied(job, || None);
        Some(request)
    }

    #[inline]
    pub fn slot(&self) -> &Slot {
        &self.hooks.slot
    }
}
