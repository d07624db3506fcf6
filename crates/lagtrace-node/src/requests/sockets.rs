//! What the probe knows of each socket: whose bytes it carries, and when they came and went.

use lagtrace_recorder::{MILLISECOND, RequestId};

/// A first request that comes this soon after its connection's handshake is counted from the
/// handshake's start, as its client counts it. After a longer pause the connection was idle.
const HANDSHAKE_PAUSE: u64 = 25 * MILLISECOND;

/// How a request came. The probe's script gives these numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    /// HTTP/1, with no body to follow.
    Http1,
    Http1WithBody,
    Http2,
    /// HTTP/1 that asks for another protocol.
    Upgrade,
}

impl Protocol {
    pub const ALL: [Self; 4] = [Self::Http1, Self::Http1WithBody, Self::Http2, Self::Upgrade];
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    /// The next request begins with the bytes that complete its head.
    #[default]
    Unknown,
    /// Accepted, and not read yet.
    New,
    /// It has been read, and has brought no request so far.
    Handshake,
    /// The next byte is the first of a request.
    BetweenRequests,
    /// Part of a request's head has been read.
    InHead,
}

#[derive(Clone, Copy, Default)]
pub struct Socket {
    stage: Stage,
    /// When the request that it brings next began to arrive.
    arrived: u64,
    /// The kernel did not tell that, and it may have been long ago.
    pub is_blind: bool,
    last_read: u64,
    pub last_write: u64,
    /// Its requests that are not over.
    pub in_flight: u32,
    /// The latest of them, and how it came.
    pub latest: Option<(RequestId, Protocol)>,
    /// A reply may have begun that the script has not looked at.
    pub awaits_head: bool,
    /// The status in the reply to an upgrade, if it could be read.
    pub upgrade_status: u16,
    /// The request that wrote to it last, as to a database, and whether it was in flight then.
    pub asker: Option<(RequestId, bool)>,
    /// The request that made it a WebSocket or an event stream.
    pub opener: Option<RequestId>,
}

impl Socket {
    pub fn accepted() -> Self {
        Self { stage: Stage::New, ..Self::default() }
    }

    pub fn is_new(&self) -> bool {
        self.stage == Stage::New
    }

    /// Bytes that arrived at that time are about to be read.
    #[inline]
    pub fn reads(&mut self, arrived: u64, now: u64) {
        let pause = arrived.saturating_sub(self.last_read.max(self.last_write));
        self.last_read = now;
        self.stage = match self.stage {
            Stage::InHead => return,
            Stage::Handshake if pause <= HANDSHAKE_PAUSE => return,
            Stage::New | Stage::Handshake => Stage::Handshake,
            Stage::BetweenRequests => Stage::InHead,
            Stage::Unknown => Stage::Unknown,
        };
        self.arrived = arrived;
    }

    /// Gives the time at which the request began to arrive, if a read of it was seen.
    #[inline]
    pub fn request_starts(&mut self, request: RequestId, protocol: Protocol) -> Option<u64> {
        self.stage = Stage::Unknown;
        self.in_flight += 1;
        (self.latest, self.awaits_head, self.asker) = (Some((request, protocol)), true, None);
        Some(self.arrived).filter(|&arrived| arrived > 0)
    }

    /// `is_read_whole` says that nothing of the request can still come.
    #[inline]
    pub fn request_ends(&mut self, is_read_whole: bool) {
        self.in_flight = self.in_flight.saturating_sub(1);
        if self.in_flight == 0 && is_read_whole {
            self.stage = Stage::BetweenRequests;
        }
    }

    /// The one request that a read or a write on it can be for.
    #[inline]
    pub fn only_request(&self) -> Option<(RequestId, Protocol)> {
        self.latest.filter(|&(_, protocol)| self.in_flight == 1 && protocol != Protocol::Http2)
    }
}

/// By file descriptor.
#[derive(Default)]
pub struct Sockets(Vec<Socket>);

impl Sockets {
    /// A stream that is no file, such as one that the program made itself, has a negative number.
    /// It gets a blank entry each time.
    #[inline]
    pub fn get(&mut self, fd: i32) -> &mut Socket {
        let index = usize::try_from(fd).map_or(0, |fd| fd + 1);
        if index >= self.0.len() {
            self.0.resize(index + 1, Socket::default());
        }
        if index == 0 {
            self.0[0] = Socket::default();
        }
        &mut self.0[index]
    }
}
