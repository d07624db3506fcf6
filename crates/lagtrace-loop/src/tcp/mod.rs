//! TCP listeners and streams.
//!
//! mio reports readiness once, when it changes. So each socket remembers it until a call would
//! block, and one that still has something to do waits in a queue for the next poll phase.

mod listener;
mod read;
mod stream;
mod write;

use std::collections::VecDeque;
use std::fs::File;
use std::io;

use mio::Token;
use mio::event::Event;
use rustc_hash::FxHashMap;

pub use self::listener::Listener;
use self::listener::ListenerState;
pub use self::read::Received;
pub use self::stream::Stream;
use self::stream::StreamState;
use crate::Loop;

#[derive(Default)]
pub(crate) struct Sockets {
    listeners: FxHashMap<Token, ListenerState>,
    streams: FxHashMap<Token, StreamState>,
    /// Tokens are never used twice, so an event for a closed socket cannot reach a new one.
    tokens_given: usize,
    ready: VecDeque<Token>,
    read_buffer: Vec<u8>,
    /// A descriptor to give up when the process has run out of them.
    spare: Option<File>,
}

impl Sockets {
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

    fn new_token(&mut self) -> Token {
        self.tokens_given += 1;
        Token(self.tokens_given)
    }

    /// Has the next poll phase serve the socket, if it has anything to do.
    fn enqueue(&mut self, token: Token) {
        let queued = match self.streams.get_mut(&token) {
            Some(stream) => stream.has_work().then_some(&mut stream.queued),
            None => self.listeners.get_mut(&token).map(|listener| &mut listener.queued),
        };
        if queued.is_some_and(|queued| !std::mem::replace(queued, true)) {
            self.ready.push_back(token);
        }
    }
}

impl Loop {
    pub(crate) fn serve_ready_sockets(&self) {
        let ready = self.0.sockets.borrow().ready.len();
        for _ in 0..ready {
            let next = self.next_unless_stopping(|| self.0.sockets.borrow_mut().ready.pop_front());
            let Some(token) = next else { break };
            let is_stream = self.0.sockets.borrow().streams.contains_key(&token);
            if is_stream { Stream(token).serve(self) } else { Listener(token).serve(self) }
        }
    }
}

fn closed() -> io::Error {
    io::Error::new(io::ErrorKind::NotConnected, "the socket is closed")
}

/// Repeats a call that a signal interrupted, and gives `None` for one that would block.
fn nonblocking<T>(mut call: impl FnMut() -> io::Result<T>) -> Option<io::Result<T>> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return None,
            result => return Some(result),
        }
    }
}
