//! A stream's life: connecting, options and closing.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use lagtrace_recorder::Ready;
use mio::net::TcpStream;
use mio::{Interest, Token};
use socket2::{SockRef, TcpKeepalive};

use crate::handle::Loop;
use crate::state::tcp::calls::closed;
use crate::state::tcp::stream::StreamState;

/// A TCP connection. It stays open until [`close`](Self::close), even after an error.
///
/// It keeps the loop alive while it is referenced and reading, and always while a connect, a write
/// or a shutdown is unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream(pub(super) Token);

impl Loop {
    /// Connects to `address`, and runs `callback` with the outcome. Writes may be queued at once.
    ///
    /// The stream has to be closed even if it fails to connect.
    #[track_caller]
    pub fn connect(
        &self,
        address: SocketAddr,
        callback: impl FnOnce(&Loop, io::Result<()>) + 'static,
    ) -> Stream {
        let callback = self.once_with("tcp.connect", callback);
        match TcpStream::connect(address).and_then(|socket| Stream::adopt(self, socket)) {
            Ok(stream) => {
                stream.update(self, |state| {
                    (state.connecting, state.writer.writable) = (Some(callback), false)
                });
                stream
            }
            Err(error) => {
                self.defer_to_pending(callback.bind(Err(error)));
                Stream(self.0.sockets.borrow_mut().new_token())
            }
        }
    }
}

impl Stream {
    /// Closes the socket at once, and runs `callback` in the close phase.
    ///
    /// Before that, an unfinished connect, write or shutdown gets [`io::ErrorKind::Interrupted`].
    #[track_caller]
    pub fn close(self, ev: &Loop, callback: impl FnOnce(&Loop) + 'static) {
        ev.defer_to_close(ev.once("tcp.close", callback));
        let Some(mut state) = ev.0.sockets.borrow_mut().streams.remove(&self.0) else { return };
        ev.0.liveness.set(&mut state.holds_loop, false);
        let unfinished: Vec<_> =
            state.connecting.into_iter().chain(state.writer.into_callbacks()).collect();
        // The close phase runs backwards.
        for callback in unfinished.into_iter().rev() {
            ev.defer_to_close(
                callback
                    .bind(Err(io::Error::new(io::ErrorKind::Interrupted, "the socket was closed"))),
            );
        }
    }

    /// Sets whether reading from this stream keeps the loop alive, as it does at first.
    pub fn set_ref(self, ev: &Loop, referenced: bool) {
        self.update(ev, |state| state.referenced = referenced);
    }

    /// The address of this end.
    pub fn local_addr(self, ev: &Loop) -> io::Result<SocketAddr> {
        self.with_socket(ev, TcpStream::local_addr)
    }

    /// The address of the other end.
    pub fn peer_addr(self, ev: &Loop) -> io::Result<SocketAddr> {
        self.with_socket(ev, TcpStream::peer_addr)
    }

    /// Sets `TCP_NODELAY`.
    pub fn set_nodelay(self, ev: &Loop, nodelay: bool) -> io::Result<()> {
        self.with_socket(ev, |socket| socket.set_nodelay(nodelay))
    }

    /// Sends keep-alive probes after the connection has been quiet for `idle`, or never for `None`.
    pub fn set_keepalive(self, ev: &Loop, idle: Option<Duration>) -> io::Result<()> {
        self.with_socket(ev, |socket| match idle {
            Some(idle) => {
                SockRef::from(socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(idle))
            }
            None => SockRef::from(socket).set_keepalive(false),
        })
    }

    /// Makes [`close`](Self::close) reset the connection, instead of ending it in order.
    pub fn reset_on_close(self, ev: &Loop) -> io::Result<()> {
        self.with_socket(ev, |socket| SockRef::from(socket).set_linger(Some(Duration::ZERO)))
    }

    pub(super) fn adopt(ev: &Loop, mut socket: TcpStream) -> io::Result<Self> {
        let mut sockets = ev.0.sockets.borrow_mut();
        let token = sockets.new_token();
        ev.0.poller.register(&mut socket, token, Interest::READABLE | Interest::WRITABLE)?;
        sockets.streams.insert(token, StreamState::new(socket));
        Ok(Self(token))
    }

    pub(super) fn serve(self, ev: &Loop) {
        // It counts as queued meanwhile, so that it goes to the back of the queue once, at the end.
        if let Some(connected) = self.update(ev, StreamState::finish_connecting).flatten() {
            ev.run_once(connected, Ready::Unknown);
        }
        self.serve_reads(ev);
        self.serve_writes(ev);
        self.update(ev, |state| state.queued = false);
    }

    /// Changes an open stream, and then its hold on the loop and its place in the ready queue.
    #[inline]
    pub(super) fn update<T>(
        self,
        ev: &Loop,
        change: impl FnOnce(&mut StreamState<Loop>) -> T,
    ) -> Option<T> {
        let mut sockets = ev.0.sockets.borrow_mut();
        let state = sockets.streams.get_mut(&self.0)?;
        let result = change(state);
        let keeps_loop_alive = state.keeps_loop_alive();
        ev.0.liveness.set(&mut state.holds_loop, keeps_loop_alive);
        if !state.queued && state.has_work() {
            sockets.enqueue(self.0);
        }
        Some(result)
    }

    fn with_socket<T>(
        self,
        ev: &Loop,
        call: impl FnOnce(&TcpStream) -> io::Result<T>,
    ) -> io::Result<T> {
        call(&ev.0.sockets.borrow().streams.get(&self.0).ok_or_else(closed)?.socket)
    }
}
