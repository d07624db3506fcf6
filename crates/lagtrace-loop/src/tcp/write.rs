//! Writing to a stream, and ending it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::net::Shutdown;

use lagtrace_recorder::RequestId;
use mio::net::TcpStream;

use super::stream::Completion;
use super::{Stream, closed, nonblocking};
use crate::callback::Once;
use crate::{Loop, Ready};

enum Request {
    Write { bytes: Vec<u8>, sent: usize },
    Shutdown,
}

pub(super) struct Writer {
    queue: VecDeque<(Request, Completion)>,
    unsent: usize,
    pub writable: bool,
    /// Completions that wait for the pending phase, which later ones must not overtake.
    deferred: usize,
    /// The request that wrote last, and so waits for what is read next.
    pub asker: Option<RequestId>,
    last_write: Option<u64>,
}

impl Writer {
    pub fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            unsent: 0,
            writable: true,
            deferred: 0,
            asker: None,
            last_write: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn has_work(&self) -> bool {
        self.writable && !self.is_empty()
    }

    pub fn into_callbacks(self) -> impl Iterator<Item = Completion> {
        self.queue.into_iter().map(|(_, callback)| callback)
    }

    fn note_write(&mut self, ev: &Loop) {
        self.last_write = ev.0.requests.arrivals.get().map(|_| ev.now());
    }

    /// Works on the first request. Returns its callback if that is finished, for good or ill.
    fn advance(&mut self, socket: &TcpStream, ev: &Loop) -> Option<Once> {
        if matches!(self.queue.front(), Some((Request::Write { .. }, _))) && self.writable {
            self.note_write(ev);
        }
        let result = match &mut self.queue.front_mut().filter(|_| self.writable)?.0 {
            Request::Shutdown => socket.shutdown(Shutdown::Write),
            Request::Write { bytes, sent } => {
                let result = send(socket, &bytes[*sent..]);
                // After an error the rest is given up.
                let done = *result.as_ref().unwrap_or(&(bytes.len() - *sent));
                *sent += done;
                self.unsent -= done;
                self.writable = *sent == bytes.len();
                if !self.writable {
                    return None;
                }
                result.map(drop)
            }
        };
        self.queue.pop_front().map(|(_, callback)| callback.bind(result))
    }
}

/// Sends as much as the socket takes. If that is less than all, mio will say when it takes more.
fn send(mut socket: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    let mut sent = 0;
    while sent < bytes.len() {
        let Some(result) = nonblocking(|| socket.write(&bytes[sent..])) else { break };
        sent += result?;
    }
    Ok(sent)
}

impl Stream {
    /// Sends `bytes` after whatever is already queued, and runs `callback` when the system has
    /// taken them all: in the pending phase if it did so at once, and otherwise in the poll phase.
    ///
    /// The queue has no limit. Wait for the callback, or watch [`unsent`](Self::unsent).
    #[track_caller]
    pub fn write(
        self,
        ev: &Loop,
        bytes: Vec<u8>,
        callback: impl FnOnce(&Loop, io::Result<()>) + 'static,
    ) {
        self.request(ev, Request::Write { bytes, sent: 0 }, ev.once_with("tcp.write", callback));
    }

    /// Sends what the system takes right now, with no copy and no callback, and says how much that
    /// was. It is nothing while the stream is connecting or has writes queued.
    pub fn try_write(self, ev: &Loop, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.update(ev, |state| {
            state.writer.asker = ev.request();
            if !state.writer.writable || !state.writer.is_empty() || state.connecting.is_some() {
                return Ok(0);
            }
            state.writer.note_write(ev);
            send(&state.socket, bytes).inspect(|&sent| state.writer.writable = sent == bytes.len())
        });
        sent.ok_or_else(closed)?
    }

    /// Ends the sending half once the queued writes are done, then runs `callback`. Reading goes on.
    #[track_caller]
    pub fn shutdown(self, ev: &Loop, callback: impl FnOnce(&Loop, io::Result<()>) + 'static) {
        self.request(ev, Request::Shutdown, ev.once_with("tcp.shutdown", callback));
    }

    /// How many bytes are queued that the system has not taken yet.
    pub fn unsent(self, ev: &Loop) -> usize {
        ev.0.sockets.borrow().streams.get(&self.0).map_or(0, |state| state.writer.unsent)
    }

    /// Says that what was written is a reply, so that the next read is no request's answer. Gives the
    /// time of the last write, if the loop [watches requests](Loop::watch_requests).
    pub fn end_reply(self, ev: &Loop) -> Option<u64> {
        self.update(ev, |state| {
            state.writer.asker = None;
            state.writer.last_write.take()
        })?
    }

    fn request(self, ev: &Loop, request: Request, callback: Completion) {
        if !ev.0.sockets.borrow().streams.contains_key(&self.0) {
            return ev.defer_to_pending(callback.bind(Err(closed())));
        }
        let finished = self.update(ev, |state| {
            let writer = &mut state.writer;
            if let Request::Write { bytes, .. } = &request {
                writer.unsent += bytes.len();
                writer.asker = ev.request();
            }
            writer.queue.push_back((request, callback));
            if writer.queue.len() > 1 || state.connecting.is_some() {
                return None;
            }
            writer.advance(&state.socket, ev).inspect(|_| writer.deferred += 1)
        });
        if let Some(Once { name, call }) = finished.flatten() {
            let call = Box::new(move |ev: &Loop, ()| {
                self.update(ev, |state| state.writer.deferred -= 1);
                call(ev, ());
            });
            ev.defer_to_pending(Once { name, call });
        }
    }

    /// Serves the requests that were queued when it began, so that a callback that always writes
    /// again cannot hold the loop.
    pub(super) fn serve_writes(self, ev: &Loop) {
        let queued =
            self.update(
                ev,
                |state| if state.writer.deferred == 0 { state.writer.queue.len() } else { 0 },
            );
        for _ in 0..queued.unwrap_or(0) {
            ev.0.trace.take_over();
            let next = ev.next_unless_stopping(|| {
                self.update(ev, |state| state.writer.advance(&state.socket, ev))?
            });
            let Some(callback) = next else { break };
            callback.run(ev, Ready::Unknown);
        }
    }
}
