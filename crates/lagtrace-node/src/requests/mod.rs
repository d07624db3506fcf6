//! Follows the requests of a server: when each arrived, whose code runs, and when its reply left.
//!
//! The probe's script reports each request's start and end. In between, the [slot](Slot) says whose
//! code runs. Nothing tells when it changes, so the probe looks whenever the code does something that
//! can be seen: a write, a new timer or pool job, a sample. The analysis joins those sightings up.

mod exchanges;
mod naming;
mod owner;
mod sockets;

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use lagtrace_recorder::{Arrivals, MILLISECOND, Recorder, RequestId};
use lagtrace_stacks::Redirected;
use rustc_hash::FxHashMap;

use crate::sys::context::Slot;
use crate::sys::markers::Stream;
use crate::sys::napi::Callback;
pub use naming::{Clues, Naming, Target};
pub use owner::Owner;
pub use sockets::Protocol;
use sockets::Sockets;

/// A request that is seen again within this many nanoseconds needs no new event.
const SEEN_AGAIN: u64 = 200_000;
/// After a callback this long, live views should not have to wait for the reply to learn its route.
const LONG_CALLBACK: u64 = 10 * MILLISECOND;
/// An arrival that is unknown by less is not worth a caveat.
const UNKNOWN_WAIT: u64 = 10 * MILLISECOND;
/// Does nothing until the program turns out to be a server.
pub struct Requests {
    pub owner: Arc<Owner>,
    watching: OnceCell<Watching>,
}

impl Requests {
    pub fn new(owner: Arc<Owner>) -> Self {
        Self { owner, watching: OnceCell::new() }
    }

    #[inline]
    pub fn watching(&self) -> Option<&Watching> {
        self.watching.get()
    }

    pub fn watch(&self, recorder: &Recorder, hooks: Hooks, naming: Naming) {
        self.owner.slot.get_or_init(|| hooks.slot.reader);
        recorder.expect_requests();
        let now = recorder.now();
        self.watching.get_or_init(|| Watching {
            recorder: recorder.clone(),
            owner: self.owner.clone(),
            hooks,
            naming: naming.into(),
            arrivals: Arrivals::new(now),
            began: now,
            was_blind: false.into(),
            polled: now.into(),
            sockets: RefCell::default(),
            in_flight: RefCell::default(),
            opened: RefCell::default(),
            callback: Cell::default(),
            to_review: RefCell::default(),
            before_collection: Cell::default(),
        });
    }
}

pub struct Hooks {
    pub slot: Slot,
    /// The script's function that looks at the requests of one socket. It says whether any of them
    /// has yet to begin its reply.
    pub review: Callback,
    pub _writes: [Redirected; 2],
}

struct InFlight {
    arrived: u64,
    socket: i32,
    target: Target,
    /// What the program has called it.
    name: Option<Box<str>>,
    /// Whether the trace has a route for it already.
    is_routed: bool,
}

/// What is known of the running callback.
#[derive(Clone, Copy, Default)]
struct Running {
    /// The socket that it reads, until a request has come of that.
    unread: Option<i32>,
    is_read: bool,
    /// The request that it began for.
    owner: Option<RequestId>,
    /// The request that was named last in it, and when. The time is 0 for the callback's start.
    seen: Option<(RequestId, u64)>,
}

pub struct Watching {
    recorder: Recorder,
    owner: Arc<Owner>,
    hooks: Hooks,
    pub naming: RefCell<Naming>,
    arrivals: Arrivals,
    began: u64,
    was_blind: Cell<bool>,
    /// When the latest poll returned.
    polled: Cell<u64>,
    sockets: RefCell<Sockets>,
    in_flight: RefCell<FxHashMap<RequestId, InFlight>>,
    /// The requests that became a stream, with their sockets, until those close.
    opened: RefCell<FxHashMap<RequestId, i32>>,
    callback: Cell<Running>,
    /// The sockets that the script should look at when this phase ends.
    to_review: RefCell<Vec<i32>>,
    /// During a garbage collection, what the [`Owner`] assumed before it.
    before_collection: Cell<Option<Option<RequestId>>>,
}

fn is_job(request: RequestId) -> bool {
    request.get() % 2 == 1
}

/// Which callback is whose.
impl Watching {
    #[inline]
    pub fn poll_ends(&self, now: u64, count: usize, waited: bool) {
        self.polled.set(now);
        self.arrivals.polled(now, count, waited);
    }

    /// The poll found too many sockets to tell their callbacks apart.
    pub fn poll_was_full(&self, readable: impl Iterator<Item = Stream>) {
        readable.for_each(|stream| _ = self.arrival(stream));
        self.arrivals.poll_was_full();
    }

    /// Notes when a socket that is about to be read became readable, and gives that time.
    #[inline]
    pub fn arrival(&self, Stream { fd, can_peek }: Stream) -> u64 {
        let (mut sockets, polled) = (self.sockets.borrow_mut(), self.polled.get());
        let socket = sockets.get(fd);
        let known = if can_peek { self.arrivals.of(fd, socket.is_new()) } else { None };
        socket.is_blind = known.is_none() && self.arrivals.gap() > UNKNOWN_WAIT;
        // What held the loop before the recording began is not in the trace.
        let arrived = known.unwrap_or(polled).clamp(self.began, polled.max(self.began));
        socket.reads(arrived, polled);
        arrived
    }

    /// A callback that reads a socket has started.
    #[inline]
    pub fn read_starts(&self, fd: i32) {
        let socket = *self.sockets.borrow_mut().get(fd);
        let is_waiting = |&(asker, was_in_flight): &(RequestId, bool)| {
            !was_in_flight || self.is_in_flight(asker)
        };
        let (sure, likely) = match socket.only_request() {
            Some((request, Protocol::Http1WithBody)) => (Some(request), Some(request)),
            _ if socket.in_flight > 0 => (None, None),
            _ if socket.opener.is_some() => (socket.opener, socket.opener),
            // A pool may hand the socket on from here, so what this callback starts is not the asker's.
            _ => (None, socket.asker.filter(is_waiting).map(|(asker, _)| asker)),
        };
        self.begin_callback(Running { unread: Some(fd), is_read: true, owner: likely, seen: None });
        self.hooks.slot.enter(sure);
        self.owner.assume(likely);
    }

    /// A timer, an immediate or a pool job's callback has started, for the request that set it.
    #[inline]
    pub fn callback_starts(&self, owner: Option<RequestId>) {
        self.begin_callback(Running { owner, ..Running::default() });
        self.hooks.slot.enter(owner);
        self.owner.assume(None);
    }

    #[inline]
    fn begin_callback(&self, running: Running) {
        self.callback.set(Running { seen: running.owner.map(|owner| (owner, 0)), ..running });
        if running.owner.is_some() {
            self.recorder.serving(0, running.owner);
        }
    }

    /// Whether it is in flight, or is a stream that is still open.
    pub fn goes_on(&self, request: RequestId) -> bool {
        self.is_in_flight(request) || self.opened.borrow().contains_key(&request)
    }

    #[inline]
    fn is_in_flight(&self, request: RequestId) -> bool {
        self.in_flight.borrow().contains_key(&request)
    }

    /// The request whose code is running.
    #[inline]
    pub fn current(&self) -> Option<RequestId> {
        if self.before_collection.get().is_some() {
            return None;
        }
        let (request, running) = (self.hooks.slot.get()?, self.callback.get());
        // Node runs a socket's callbacks in the context of whichever request once opened it.
        let is_stale = || {
            let is_named = running.owner == Some(request)
                || running.seen.is_some_and(|(seen, _)| seen == request);
            !is_named && !is_job(request) && !self.is_in_flight(request)
        };
        (!(running.is_read && is_stale())).then_some(request)
    }

    /// The same, for code that is starting something. That is a sighting.
    #[inline]
    pub fn starter(&self) -> Option<RequestId> {
        self.current().inspect(|&request| self.see(request, self.recorder.now()))
    }

    #[inline]
    fn see(&self, request: RequestId, now: u64) {
        let running = self.callback.get();
        let since =
            |at| if at == 0 { self.recorder.notes().running_since().unwrap_or(0) } else { at };
        if running.seen.is_some_and(|(seen, at)| seen == request && now < since(at) + SEEN_AGAIN) {
            return;
        }
        self.recorder.seen(now, request);
        self.callback.set(Running { seen: Some((request, now)), ..running });
        if now >= since(0) + LONG_CALLBACK {
            self.to_review
                .borrow_mut()
                .extend(self.in_flight.borrow().get(&request).map(|known| known.socket));
        }
    }

    /// libuv is about to write to a file. `status_line` gives the start of what it writes.
    #[inline]
    pub fn writes(&self, fd: i32, status_line: impl FnOnce() -> Option<[u8; 12]>) {
        let writer = self.current();
        let Ok(mut sockets) = self.sockets.try_borrow_mut() else { return };
        let (socket, now) = (sockets.get(fd), self.recorder.now());
        socket.last_write = now;
        if socket.in_flight == 0 {
            socket.asker = writer.map(|writer| (writer, self.is_in_flight(writer)));
        } else if std::mem::take(&mut socket.awaits_head) {
            self.to_review.borrow_mut().push(fd);
            if let Some((_, Protocol::Upgrade)) = socket.latest {
                socket.upgrade_status = status_line().and_then(status_in).unwrap_or(0);
            }
        }
        // A reply may be written from another request's code, as when that one ends a long poll.
        let answered = socket.only_request().map(|(request, _)| request);
        [writer, answered].into_iter().flatten().for_each(|request| self.see(request, now));
    }

    pub fn collection_starts(&self) {
        // A sample cannot follow the slot while objects move.
        let (assumed, current) = (self.owner.otherwise(), self.hooks.slot.get());
        self.before_collection.set(Some(assumed));
        self.owner.assume(current.or(assumed));
    }

    pub fn collection_ends(&self) {
        self.before_collection.take().into_iter().for_each(|assumed| self.owner.assume(assumed));
    }

    /// Lets the script look at the replies that have begun and not ended. JavaScript may run here.
    #[inline]
    pub fn phase_ends(&self) {
        self.callback_starts(None);
        loop {
            let Some(fd) = self.to_review.borrow_mut().pop() else { return };
            if self.sockets.borrow_mut().get(fd).in_flight > 0 {
                let awaits_head = self.hooks.review.ask(fd);
                self.sockets.borrow_mut().get(fd).awaits_head = awaits_head;
            }
        }
    }
}

fn status_in(line: [u8; 12]) -> Option<u16> {
    str::from_utf8(line.strip_prefix(b"HTTP/1.")?.get(2..)?).ok()?.parse().ok()
}
