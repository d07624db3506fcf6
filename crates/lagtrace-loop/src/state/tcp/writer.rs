//! The writing half of a connection.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::net::Shutdown;

use lagtrace_recorder::RequestId;
use mio::net::TcpStream;

use super::calls::nonblocking;
use crate::state::callback::Once;

pub type Completion<L> = Once<L, io::Result<()>>;

pub enum Operation {
    Write { bytes: Vec<u8>, sent: usize },
    Shutdown,
}

pub struct Writer<L> {
    pub queue: VecDeque<(Operation, Completion<L>)>,
    pub unsent: usize,
    pub writable: bool,
    /// Completions that wait for the pending phase, which later ones must not overtake.
    pub deferred: usize,
    /// The request that wrote last, and so waits for what is read next.
    pub awaiting_answer: Option<RequestId>,
    pub last_write: Option<u64>,
}

impl<L: 'static> Writer<L> {
    pub fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            unsent: 0,
            writable: true,
            deferred: 0,
            awaiting_answer: None,
            last_write: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn has_work(&self) -> bool {
        self.writable && !self.is_empty()
    }

    pub fn into_callbacks(self) -> impl Iterator<Item = Completion<L>> {
        self.queue.into_iter().map(|(_, callback)| callback)
    }

    /// Works on the first operation. Returns its callback if it has succeeded or failed.
    /// `now` is given if writes are timed.
    pub fn advance(&mut self, socket: &TcpStream, now: Option<u64>) -> Option<Once<L>> {
        if !self.writable {
            return None;
        }
        let result = match &mut self.queue.front_mut()?.0 {
            Operation::Shutdown => socket.shutdown(Shutdown::Write),
            Operation::Write { bytes, sent } => {
                self.last_write = now;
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
pub fn send(mut socket: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    let mut sent = 0;
    while sent < bytes.len() {
        let Some(result) = nonblocking(|| socket.write(&bytes[sent..])) else { break };
        sent += result?;
    }
    Ok(sent)
}
