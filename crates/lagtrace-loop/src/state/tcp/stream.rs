//! One connection.

use mio::event::Event;
use mio::net::TcpStream;

use super::reader::Reader;
use super::writer::{Completion, Writer};
use crate::state::callback::Once;

pub struct StreamState<L> {
    pub socket: TcpStream,
    pub reader: Reader<L>,
    pub writer: Writer<L>,
    pub connecting: Option<Completion<L>>,
    /// It is in the queue of sockets that are ready.
    pub queued: bool,
    pub referenced: bool,
    pub holds_loop: bool,
}

impl<L: 'static> StreamState<L> {
    pub fn new(socket: TcpStream) -> Self {
        Self {
            socket,
            reader: Reader::new(),
            writer: Writer::new(),
            connecting: None,
            queued: false,
            referenced: true,
            holds_loop: false,
        }
    }

    pub fn note(&mut self, event: &Event) {
        self.reader.note(event);
        self.writer.writable |= event.is_writable() || event.is_write_closed() || event.is_error();
    }

    pub fn has_work(&self) -> bool {
        match self.connecting {
            Some(_) => self.writer.writable,
            None => self.reader.has_work() || self.writer.has_work(),
        }
    }

    pub fn keeps_loop_alive(&self) -> bool {
        self.connecting.is_some()
            || !self.writer.is_empty()
            || (self.referenced && self.reader.is_reading())
    }

    pub fn finish_connecting(&mut self) -> Option<Once<L>> {
        let callback = self.connecting.take()?;
        let result = match self.socket.take_error() {
            Ok(Some(error)) | Err(error) => Err(error),
            Ok(None) => Ok(()),
        };
        Some(callback.bind(result))
    }
}
