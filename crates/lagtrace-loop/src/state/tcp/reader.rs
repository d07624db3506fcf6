//! The reading half of a connection.

use std::io::{self, Read};
use std::os::fd::AsRawFd;

use lagtrace_recorder::Arrivals;
use mio::event::Event;
use mio::net::TcpStream;

use super::calls::nonblocking;
use crate::state::callback::Repeating;

/// What [`Stream::read`](crate::Stream::read) hands to its callback.
#[derive(Debug)]
pub enum Received<'a> {
    /// Some bytes, never none.
    Data(&'a [u8]),
    /// The other end has finished sending. Nothing follows.
    End,
    /// The connection failed. Nothing follows.
    Error(io::Error),
}

pub type OnRead<L> = Repeating<dyn FnMut(&L, Received<'_>)>;

pub struct Reader<L> {
    pub callback: Option<OnRead<L>>,
    pub paused: bool,
    ended: bool,
    readable: bool,
    /// An end or an error waits behind the data, and will not be announced again.
    end_announced: bool,
    has_read: bool,
}

impl<L> Reader<L> {
    pub fn new() -> Self {
        Self {
            callback: None,
            paused: false,
            ended: false,
            readable: false,
            end_announced: false,
            has_read: false,
        }
    }

    pub fn note(&mut self, event: &Event) {
        self.end_announced |= event.is_read_closed() || event.is_error();
        self.readable |= event.is_readable() || self.end_announced;
    }

    pub fn is_reading(&self) -> bool {
        self.callback.is_some() && !self.paused && !self.ended
    }

    pub fn has_work(&self) -> bool {
        self.readable && self.is_reading()
    }

    /// When the bytes that are about to be read arrived, if that can be told.
    pub fn arrival(&self, socket: &TcpStream, arrivals: &Arrivals) -> Option<u64> {
        // Looking into a socket that has failed would take its error away.
        if self.end_announced {
            return None;
        }
        arrivals.of(socket.as_raw_fd(), !self.has_read)
    }

    /// `None` if there is nothing to read after all.
    pub fn read<'a>(
        &mut self,
        mut socket: &TcpStream,
        buffer: &'a mut [u8],
    ) -> Option<Received<'a>> {
        (self.has_read, self.readable) = (true, false);
        let received = match nonblocking(|| socket.read(buffer))? {
            Ok(0) => Received::End,
            Err(error) => Received::Error(error),
            Ok(length) => {
                // On Linux a short read has emptied the socket, which saves the call that would say so.
                let is_emptied = cfg!(target_os = "linux") && length < buffer.len();
                self.readable = !is_emptied || self.end_announced;
                return Some(Received::Data(&buffer[..length]));
            }
        };
        self.ended = true;
        Some(received)
    }
}
