//! Reading from a stream.

use std::cell::RefCell;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::rc::Rc;

use mio::event::Event;
use mio::net::TcpStream;

use super::{Stream, nonblocking};
use crate::callback::{Name, Repeating};
use crate::{Loop, Ready};

const READ_SIZE: usize = 64 * 1024;

/// Without a cap, one fast sender would keep the loop in the poll phase for ever.
const READS_PER_TURN: usize = 32;

/// What [`Stream::read`] hands to its callback.
#[derive(Debug)]
pub enum Received<'a> {
    /// Some bytes, never none.
    Data(&'a [u8]),
    /// The other end has finished sending. Nothing follows.
    End,
    /// The connection failed. Nothing follows.
    Error(io::Error),
}

type OnRead = dyn FnMut(&Loop, Received<'_>);

#[derive(Default)]
pub(super) struct Reader {
    callback: Option<Repeating<OnRead>>,
    paused: bool,
    ended: bool,
    readable: bool,
    /// An end or an error waits behind the data, and will not be announced again.
    end_announced: bool,
    has_read: bool,
}

impl Reader {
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

    /// When the bytes that are about to be read arrived, if the loop times that.
    fn arrival(&mut self, socket: &TcpStream, ev: &Loop) -> Option<u64> {
        let is_new = !std::mem::replace(&mut self.has_read, true);
        let arrivals = ev.0.requests.arrivals.get()?;
        // Looking into a socket that has failed would take its error away.
        let arrived = (!self.end_announced).then(|| arrivals.of(socket.as_raw_fd(), is_new));
        Some(arrived.flatten().unwrap_or_else(|| ev.now()))
    }

    fn read<'a>(
        &mut self,
        mut socket: &TcpStream,
        buffer: &'a mut [u8],
    ) -> Option<(Repeating<OnRead>, Received<'a>)> {
        let result = nonblocking(|| socket.read(buffer));
        // On Linux a short read has emptied the socket, which saves the call that would say so.
        let emptied =
            |length| cfg!(target_os = "linux") && length < buffer.len() && !self.end_announced;
        self.readable = matches!(result, Some(Ok(length)) if !emptied(length));
        let received = match result? {
            Ok(0) => Received::End,
            Ok(length) => Received::Data(&buffer[..length]),
            Err(error) => Received::Error(error),
        };
        self.ended = !matches!(received, Received::Data(_));
        Some((self.callback.clone()?, received))
    }
}

impl Stream {
    /// Starts reading: `callback` runs in the poll phase for whatever arrives. It replaces any
    /// earlier callback.
    #[track_caller]
    pub fn read<F: FnMut(&Loop, Received<'_>) + 'static>(self, ev: &Loop, callback: F) {
        let call: Rc<RefCell<OnRead>> = Rc::new(RefCell::new(callback));
        let mut callback = Some(Repeating { name: ev.name::<F>("tcp.read"), call });
        self.update(ev, |state| {
            std::mem::swap(&mut state.reader.callback, &mut callback);
            state.reader.paused = false;
        });
    }

    /// Stops reading until [`resume`](Self::resume), so that TCP slows the sender down.
    pub fn pause(self, ev: &Loop) {
        self.update(ev, |state| state.reader.paused = true);
    }

    /// Goes on reading after [`pause`](Self::pause).
    pub fn resume(self, ev: &Loop) {
        self.update(ev, |state| state.reader.paused = false);
    }

    pub(super) fn serve_reads(self, ev: &Loop) {
        let mut buffer = std::mem::take(&mut ev.0.sockets.borrow_mut().read_buffer);
        buffer.resize(READ_SIZE, 0);
        for _ in 0..READS_PER_TURN {
            let buffer = &mut buffer[..];
            let next = ev.next_unless_stopping(|| {
                self.update(ev, |state| {
                    state.reader.has_work().then(|| {
                        ev.0.trace.take_over();
                        let arrived = state.reader.arrival(&state.socket, ev);
                        Some((
                            state.reader.read(&state.socket, buffer)?,
                            arrived,
                            state.writer.asker,
                        ))
                    })?
                })?
            });
            let Some(((callback, received), arrived, request)) = next else { break };
            ev.0.requests.arrived.set(arrived.unwrap_or(0));
            let (name, ready) =
                (Name { request, ..callback.name }, arrived.map_or(Ready::Unknown, Ready::Since));
            ev.dispatch(name, ready, || callback.call.borrow_mut()(ev, received));
        }
        ev.0.sockets.borrow_mut().read_buffer = buffer;
    }
}
