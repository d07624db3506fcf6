//! Accepting connections.

use std::cell::RefCell;
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;

use lagtrace_recorder::Ready;
use mio::net::TcpListener;
use mio::{Interest, Token};
use socket2::{Domain, Socket, Type};

use super::stream::Stream;
use crate::handle::Loop;
use crate::state::tcp::calls::closed;
use crate::state::tcp::sockets::{BACKLOG, ListenerState, OnConnection};

/// A listening socket, from [`Loop::listen`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Listener(pub(super) Token);

impl Loop {
    /// Listens on `address`, and runs `callback` in the poll phase for each connection.
    ///
    /// An error does not end the listening. When the process is out of file descriptors, the
    /// waiting connections are dropped and `callback` gets that error.
    ///
    /// ```
    /// use lagtrace_loop::{Loop, Received};
    ///
    /// let ev = Loop::new()?;
    /// let echo = ev.listen(([127, 0, 0, 1], 0).into(), |ev, stream| {
    ///     let Ok(stream) = stream else { return };
    ///     stream.read(ev, move |ev, received| match received {
    ///         Received::Data(bytes) => {
    ///             // Backpressure: read no more until this much has been sent.
    ///             stream.pause(ev);
    ///             stream.write(ev, bytes.to_vec(), move |ev, _| stream.resume(ev));
    ///         }
    ///         Received::End | Received::Error(_) => stream.close(ev, |_| {}),
    ///     });
    /// })?;
    /// println!("listening on {}", echo.local_addr(&ev)?);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    #[track_caller]
    pub fn listen<F>(&self, address: SocketAddr, mut callback: F) -> io::Result<Listener>
    where
        F: FnMut(&Loop, io::Result<Stream>) + 'static,
    {
        let mut socket = bind(address)?;
        let mut sockets = self.0.sockets.borrow_mut();
        let token = sockets.new_token();
        self.0.poller.register(&mut socket, token, Interest::READABLE)?;
        let closure = move |ev: &Loop, token: io::Result<Token>| callback(ev, token.map(Stream));
        let name = self.name::<F>("tcp.accept").without_request();
        let callback = OnConnection { name, closure: Rc::new(RefCell::new(closure)) };
        sockets
            .listeners
            .insert(token, ListenerState { socket, callback, referenced: true, queued: false });
        sockets.reserve_spare();
        self.0.liveness.hold();
        Ok(Listener(token))
    }
}

impl Listener {
    /// The address that the socket is bound to.
    pub fn local_addr(self, ev: &Loop) -> io::Result<SocketAddr> {
        ev.0.sockets.borrow().listeners.get(&self.0).ok_or_else(closed)?.socket.local_addr()
    }

    /// Stops listening at once. The streams that it accepted stay open.
    pub fn close(self, ev: &Loop) {
        self.set_ref(ev, false);
        let closed = ev.0.sockets.borrow_mut().listeners.remove(&self.0);
        if closed.is_some() {
            ev.await_close_phase();
        }
    }

    /// Sets whether this listener keeps the loop alive, as it does at first.
    pub fn set_ref(self, ev: &Loop, referenced: bool) {
        if let Some(listener) = ev.0.sockets.borrow_mut().listeners.get_mut(&self.0) {
            ev.0.liveness.set(&mut listener.referenced, referenced);
        }
    }

    /// Accepts one connection a turn, as libuv does.
    pub(super) fn serve(self, ev: &Loop) {
        ev.0.trace.take_over();
        let Some((callback, accepted)) = ev.0.sockets.borrow_mut().accept(self.0) else { return };
        let token = accepted.and_then(|socket| Stream::adopt(ev, socket)).map(|stream| stream.0);
        ev.dispatch(callback.name, Ready::Unknown, || callback.closure.borrow_mut()(ev, token));
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(cfg!(unix))?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(TcpListener::from_std(socket.into()))
}
