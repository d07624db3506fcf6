//! Writes the lane of a loop's requests.

use lagtrace_format::{Event, Lane, OTHER_ROUTES, Outcome, Request, RequestId, TextId, Writer};
use rustc_hash::FxHashMap;

use crate::MILLISECOND;
use crate::notes::Shared;

/// A loop tells this many routes apart. Whatever names them, a client cannot make more.
const MAX_ROUTES: usize = 2_000;
/// A request keeps its trace id if it is among this many of its route's slowest,
const SLOWEST: usize = 5;
/// since the start of a period this long.
const PERIOD: u64 = 10_000 * MILLISECOND;

/// How a request ended. Times are on the [`monotonic`](crate::monotonic) clock.
#[derive(Clone, Copy, Debug)]
pub struct Reply<'a> {
    /// Which request it is.
    pub request: RequestId,
    /// A method and a template. It must hold no text that came from the client.
    pub route: &'a str,
    /// When its first byte reached the kernel.
    pub arrived: u64,
    /// When the last of its reply was written.
    pub ended: u64,
    /// The reply's status, or 0 if none was sent.
    pub status: u16,
    /// How it ended.
    pub outcome: Outcome,
}

struct Route {
    name: TextId,
    /// Latencies, longest first.
    slowest: [u64; SLOWEST],
    period_ends: u64,
}

impl Route {
    fn is_among_slowest(&mut self, latency: u64, now: u64) -> bool {
        if now >= self.period_ends {
            (self.slowest, self.period_ends) = ([0; SLOWEST], now + PERIOD);
        }
        if latency <= self.slowest[SLOWEST - 1] {
            return false;
        }
        self.slowest[SLOWEST - 1] = latency;
        self.slowest.sort_unstable_by(|a, b| b.cmp(a));
        true
    }
}

pub(crate) struct RequestLane {
    pub writer: Writer,
    routes: FxHashMap<Box<str>, Route>,
}

impl RequestLane {
    /// Most loops serve no request, so only the first one begins the lane.
    pub fn create(shared: &Shared) -> Option<Self> {
        let Shared { folder, info, upkeep, .. } = shared;
        let writer = Writer::with_upkeep(folder, info, Lane::Requests, upkeep).ok()?;
        Some(Self { writer, routes: FxHashMap::default() })
    }

    #[inline]
    pub fn replied(&mut self, reply: Reply, traceparent: impl FnOnce() -> Option<String>) {
        let Reply { request: id, arrived, ended, status, outcome, .. } = reply;
        let (route, is_slow) = self.with_route(reply.route, |route| {
            (route.name, route.is_among_slowest(ended.saturating_sub(arrived), ended))
        });
        if is_slow && let Some(trace_id) = traceparent().as_deref().and_then(trace_id_in) {
            self.writer.write(ended, Event::TraceId(trace_id));
        }
        let request = Request { id, route, arrived, ended, status, outcome };
        self.writer.write(ended, Event::Request(request));
    }

    pub fn routed(&mut self, at: u64, request: RequestId, route: &str) {
        let route = self.with_route(route, |route| route.name);
        self.writer.write(at, Event::Routed { request, route });
    }

    #[inline]
    fn with_route<T>(&mut self, name: &str, act: impl FnOnce(&mut Route) -> T) -> T {
        if let Some(route) = self.routes.get_mut(name) {
            return act(route);
        }
        let name = if self.routes.len() < MAX_ROUTES { name } else { OTHER_ROUTES };
        let new =
            Route { name: self.writer.names().text(name), slowest: [0; SLOWEST], period_ends: 0 };
        act(self.routes.entry(name.into()).or_insert(new))
    }
}

/// The trace id in a W3C `traceparent` header: version, trace id, parent id and flags, in hexadecimal.
fn trace_id_in(traceparent: &str) -> Option<[u8; 16]> {
    let fields: Vec<_> = traceparent.trim().split('-').take(4).collect();
    let is_hex = |field: &str| field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    if !fields.iter().map(|field| field.len()).eq([2, 32, 16, 2])
        || !fields.iter().all(|field| is_hex(field))
    {
        return None;
    }
    u128::from_str_radix(fields[1], 16).ok().filter(|&id| id != 0).map(u128::to_be_bytes)
}
