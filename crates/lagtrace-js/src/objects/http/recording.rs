//! Records the requests of one connection, which come one at a time.

use std::cell::Cell;
use std::rc::Rc;

use lagtrace_recorder::{Outcome, Reply, RequestId};

use crate::engine::Js;
use crate::library::http::field_pairs;
use crate::objects::socket::Socket;
use crate::quickjs::RawValue;

/// The strings are those that the program's request got, which it cannot change.
struct InFlight {
    arrived: u64,
    method: &'static str,
    url: RawValue,
    header_lines: RawValue,
}

pub struct Recording {
    js: Js,
    request: Cell<Option<RequestId>>,
    in_flight: Cell<Option<InFlight>>,
    /// When the bytes that were read last arrived.
    latest_arrival: Cell<u64>,
    /// When the first bytes of the next head arrived.
    head_arrival: Cell<Option<u64>>,
}

impl Recording {
    pub fn new(js: Js) -> Rc<Self> {
        Rc::new(Self {
            js,
            request: None.into(),
            in_flight: None.into(),
            latest_arrival: 0.into(),
            head_arrival: None.into(),
        })
    }

    #[inline]
    pub fn note_read(&self, is_body: bool) {
        let ev = self.js.event_loop();
        self.latest_arrival.set(ev.arrival());
        if is_body {
            ev.serve(self.request.get());
        } else {
            self.head_arrival.update(|first| first.or(Some(ev.arrival())));
        }
    }

    #[inline]
    pub fn begin(&self, method: &'static str, url: RawValue, header_lines: RawValue) {
        if !self.js.event_loop().recorder().is_on() {
            return;
        }
        let request = self.js.routes.borrow_mut().begin();
        let arrived = self.head_arrival.take().unwrap_or(self.latest_arrival.get());
        self.request.set(Some(request));
        self.in_flight.set(Some(InFlight { arrived, method, url, header_lines }));
        self.js.serve(request);
    }

    #[inline]
    pub fn answered(&self, socket: &Socket, status: u16) {
        let last_write =
            socket.stream.get().and_then(|stream| stream.end_reply(self.js.event_loop()));
        self.end(last_write, status, Outcome::Answered);
    }

    /// `status` is 0 if no reply has begun.
    pub fn aborted(&self, status: u16) {
        self.end(None, status, Outcome::Aborted);
    }

    /// The request ends with the next write, which is the head of a stream that stays open.
    pub fn end_with_head(self: &Rc<Self>, socket: &Socket) {
        let this = self.clone();
        socket.before_next_write.set(Some(Box::new(move |head| {
            let status = status_in(head).unwrap_or(0);
            this.end(None, status, if status < 300 { Outcome::Opened } else { Outcome::Answered });
        })));
    }

    fn end(&self, ended: Option<u64>, status: u16, outcome: Outcome) {
        let (Some(request), Some(known)) = (self.request.take(), self.in_flight.take()) else {
            return;
        };
        let (ev, mut routes) = (self.js.event_loop(), self.js.routes.borrow_mut());
        let Ok(url) = known.url.to_text() else { return };
        let route = routes.end(request, known.method, &url.lossy(), status);
        let (arrived, ended) = (known.arrived, ended.unwrap_or_else(|| ev.now()));
        let reply = Reply { request, route, arrived, ended: ended.max(arrived), status, outcome };
        ev.recorder()
            .replied(reply, || traceparent_in(&known.header_lines.to_text().ok()?.lossy()));
    }
}

fn status_in(head: &[u8]) -> Option<u16> {
    let digits = head.strip_prefix(b"HTTP/1.")?.get("1 ".len().."1 200".len())?;
    str::from_utf8(digits).ok()?.parse().ok()
}

fn traceparent_in(header_lines: &str) -> Option<String> {
    let found =
        field_pairs(header_lines).find(|(name, _)| name.eq_ignore_ascii_case("traceparent"));
    found.map(|(_, value)| value.into())
}
