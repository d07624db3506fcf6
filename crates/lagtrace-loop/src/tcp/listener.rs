//! Accepting connections.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;

use mio::net::{TcpListener, TcpStream};
use mio::{Interest, Token};
use socket2::{Domain, Socket, Type};

use super::{Sockets, Stream, closed, nonblocking};
use crate::callback::Repeating;
use crate::{Loop, Ready};

/// The system cuts this down to its own limit.
const BACKLOG: i32 = 4096;

/// `ENFILE` and `EMFILE`, which have these numbers on every Unix.
const OUT_OF_DESCRIPTORS: [i32; 2] = [23, 24];

type OnConnection = dyn FnMut(&Loop, io::Result<Stream>);

/// A listening socket, from [`Loop::listen`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Listener(pub(super) Token);

pub(super) struct ListenerState {
    socket: TcpListener,
    callback: Repeating<OnConnection>,
    pub referenced: bool,
    pub queued: bool,
}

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
    pub fn listen<F>(&self, address: SocketAddr, callback: F) -> io::Result<Listener>
    where
        F: FnMut(&Loop, io::Result<Stream>) + 'static,
    {
        let mut socket = bind(address)?;
        let mut sockets = self.0.sockets.borrow_mut();
        let token = sockets.new_token();
        self.0.poller.register(&mut socket, token, Interest::READABLE)?;
        let call: Rc<RefCell<OnConnection>> = Rc::new(RefCell::new(callback));
        let callback = Repeating { name: self.name::<F>("tcp.accept"), call };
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
        let _closed = ev.0.sockets.borrow_mut().listeners.remove(&self.0);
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
        let stream = accepted.and_then(|socket| Stream::adopt(ev, socket));
        ev.dispatch(callback.name.lasting(), Ready::Unknown, || {
            callback.call.borrow_mut()(ev, stream)
        });
    }
}

impl Sockets {
    fn accept(&mut self, token: Token) -> Option<(Repeating<OnConnection>, io::Result<TcpStream>)> {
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

    fn reserve_spare(&mut self) {
        self.spare = self.spare.take().or_else(|| File::open("/").ok());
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
