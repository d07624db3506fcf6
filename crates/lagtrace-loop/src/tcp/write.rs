//! Writing to a stream, and ending it.

use std::io;

use lagtrace_recorder::Ready;

use super::stream::Stream;
use crate::handle::Loop;
use crate::state::callback::Once;
use crate::state::tcp::calls::closed;
use crate::state::tcp::writer::{Completion, Operation, send};

/// The time, if the loop notes when replies leave.
fn time_of_write(ev: &Loop) -> Option<u64> {
    ev.0.arrivals.get().map(|_| ev.now())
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
        self.enqueue(ev, Operation::Write { bytes, sent: 0 }, ev.once_with("tcp.write", callback));
    }

    /// Sends what the system takes right now, with no copy and no callback, and says how much that
    /// was. It is nothing while the stream is connecting or has writes queued.
    pub fn try_write(self, ev: &Loop, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.update(ev, |state| {
            state.writer.awaiting_answer = ev.request();
            if !state.writer.writable || !state.writer.is_empty() || state.connecting.is_some() {
                return Ok(0);
            }
            state.writer.last_write = time_of_write(ev);
            send(&state.socket, bytes).inspect(|&sent| state.writer.writable = sent == bytes.len())
        });
        sent.ok_or_else(closed)?
    }

    /// Ends the sending half once the queued writes are done, then runs `callback`. Reading goes on.
    #[track_caller]
    pub fn shutdown(self, ev: &Loop, callback: impl FnOnce(&Loop, io::Result<()>) + 'static) {
        self.enqueue(ev, Operation::Shutdown, ev.once_with("tcp.shutdown", callback));
    }

    /// How many bytes are queued that the system has not taken yet.
    pub fn unsent(self, ev: &Loop) -> usize {
        ev.0.sockets.borrow().streams.get(&self.0).map_or(0, |state| state.writer.unsent)
    }

    /// Says that what was written is a reply, so that the next read is no request's answer. Gives the
    /// time of the last write, if the loop [watches requests](Loop::watch_requests).
    pub fn end_reply(self, ev: &Loop) -> Option<u64> {
        self.update(ev, |state| {
            state.writer.awaiting_answer = None;
            state.writer.last_write.take()
        })?
    }

    fn enqueue(self, ev: &Loop, operation: Operation, callback: Completion<Loop>) {
        if !ev.0.sockets.borrow().streams.contains_key(&self.0) {
            return ev.defer_to_pending(callback.bind(Err(closed())));
        }
        let finished = self.update(ev, |state| {
            let writer = &mut state.writer;
            if let Operation::Write { bytes, .. } = &operation {
                writer.unsent += bytes.len();
                writer.awaiting_answer = ev.request();
            }
            writer.queue.push_back((operation, callback));
            if writer.queue.len() > 1 || state.connecting.is_some() {
                return None;
            }
            writer.advance(&state.socket, time_of_write(ev)).inspect(|_| writer.deferred += 1)
        });
        if let Some(callback) = finished.flatten() {
            ev.defer_to_pending(Once::new(callback.name, move |ev, ()| {
                self.update(ev, |state| state.writer.deferred -= 1);
                callback.call(ev, ());
            }));
        }
    }

    /// Serves the operations that were queued when it began, so that a callback that always writes
    /// again cannot hold the loop.
    pub(super) fn serve_writes(self, ev: &Loop) {
        let queued = self.update(ev, |state| match state.writer.deferred {
            0 => state.writer.queue.len(),
            _ => 0,
        });
        for _ in 0..queued.unwrap_or(0) {
            ev.0.trace.take_over();
            let next = ev.next_unless_stopping(|| {
                self.update(ev, |state| state.writer.advance(&state.socket, time_of_write(ev)))?
            });
            let Some(callback) = next else { break };
            ev.run_once(callback, Ready::Unknown);
        }
    }
}
