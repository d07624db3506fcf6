//! All of a loop's sockets, and which of them have something to do.

use std::collections::VecDeque;
use std::fs::File;
use std::io;

use mio::Token;
use mio::event::Event;
use mio::net::{TcpListener, TcpStream};
use rustc_hash::FxHashMap;

use super::calls::nonblocking;
use super::stream::StreamState;
use crate::state::callback::Repeating;

/// The system cuts this down to its own limit.
pub const BACKLOG: i32 = 4096;

/// `ENFILE` and `EMFILE`, which have these numbers on every Unix.
const OUT_OF_DESCRIPTORS: [i32; 2] = [23, 24];

pub type OnConnection<L> = Repeating<dyn FnMut(&L, io::Result<Token>)>;

pub struct ListenerState<L> {
    pub socket: TcpListener,
    pub callback: OnConnection<L>,
    pub referenced: bool,
    pub queued: bool,
}

pub struct Sockets<L> {
    pub listeners: FxHashMap<Token, ListenerState<L>>,
    pub streams: FxHashMap<Token, StreamState<L>>,
    /// Tokens are never used twice, so an event for a closed socket cannot reach a new one.
    tokens_given: usize,
    pub ready: VecDeque<Token>,
    pub read_buffer: Vec<u8>,
    /// A descriptor to give up when the process has run out of them.
    spare: Option<File>,
}

impl<L: 'static> Sockets<L> {
    pub fn new() -> Self {
        Self {
            listeners: FxHashMap::default(),
            streams: FxHashMap::default(),
            tokens_given: 0,
            ready: VecDeque::new(),
            read_buffer: Vec::new(),
            spare: None,
        }
    }

    /// How many listeners and how many streams are referenced.
    pub fn referenced(&self) -> (usize, usize) {
        let listeners = self.listeners.values().filter(|listener| listener.referenced);
        (listeners.count(), self.streams.values().filter(|stream| stream.referenced).count())
    }

    #[inline]
    pub fn any_open(&self) -> bool {
        !self.listeners.is_empty() || !self.streams.is_empty()
    }

    #[inline]
    pub fn any_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn note(&mut self, event: &Event) {
        let token = event.token();
        if let Some(stream) = self.streams.get_mut(&token) {
            stream.note(event);
        }
        self.enqueue(token);
    }

    pub fn new_token(&mut self) -> Token {
        self.tokens_given += 1;
        Token(self.tokens_given)
    }

    /// Has the next poll phase serve the socket, if it has anything to do.
    pub fn enqueue(&mut self, token: Token) {
        let queued = match (self.streams.get_mut(&token), self.listeners.get_mut(&token)) {
            (Some(stream), _) if stream.has_work() => &mut stream.queued,
            (None, Some(listener)) => &mut listener.queued,
            _ => return,
        };
        if !std::mem::replace(queued, true) {
            self.ready.push_back(token);
        }
    }

    /// `None` if no client is waiting.
    pub fn accept(&mut self, token: Token) -> Option<(OnConnection<L>, io::Result<TcpStream>)> {
        let listener = self.listeners.get_mut(&token)?;
        listener.queued = false;
        let accepted = nonblocking(|| listener.socket.accept())?.map(|(socket, _)| socket);
        let callback = listener.callback.clone();
        let code = accepted.as_ref().err().and_then(io::Error::raw_os_error);
        if code.is_some_and(|code| OUT_OF_DESCRIPTORS.contains(&code)) {
            // Clients that cannot be served are told so, rather than left hanging in the backlog.
            self.spare = None;
            let dropped =
                std::iter::from_fn(|| listener.socket.accept().ok()).take(BACKLOG as usize).count();
            self.reserve_spare();
            // `accept` fails for want of a descriptor even when nobody is waiting.
            return (dropped > 0).then_some((callback, accepted));
        }
        self.enqueue(token);
        Some((callback, accepted))
    }

    pub fn reserve_spare(&mut self) {
        if self.spare.is_none() {
            self.spare = File::open("/").ok();
        }
    }
}
