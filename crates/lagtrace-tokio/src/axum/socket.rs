//! Tells when a request's bytes reached the kernel, and when the last of its reply did.

use std::any::Any;
use std::io::{self, IoSlice};
use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use axum::serve::Listener;
use lagtrace_recorder::{Arrivals, monotonic};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use crate::requests::{Connection, answers, looks};
use crate::start::started;
use crate::wake::WakeClock;

/// Stands for a wake that says too little of when the bytes arrived.
const LONG_AGO: u64 = 1;

/// A listener whose connections are [`Socket`]s.
pub struct Sockets<L> {
    listener: L,
    /// Has the kernel stamp packets, while the program is being recorded.
    stamping: Option<Arrivals>,
}

impl<L> Sockets<L> {
    pub(super) fn new(listener: L) -> Self {
        Self { listener, stamping: started().map(|_| Arrivals::new(monotonic())) }
    }
}

impl<L: Listener> Listener for Sockets<L> {
    type Io = Socket<L::Io>;
    type Addr = L::Addr;

    async fn accept(&mut self) -> (Self::Io, L::Addr) {
        let (io, address) = self.listener.accept().await;
        let arrival = || looks::arrival_of_events().unwrap_or(LONG_AGO);
        let recording =
            self.stamping.is_some().then(|| (Arc::default(), WakeClock::new(arrival, LONG_AGO)));
        (Socket { io, recording }, address)
    }

    fn local_addr(&self) -> io::Result<L::Addr> {
        self.listener.local_addr()
    }
}

/// A connection's stream, to which it dereferences.
pub struct Socket<Io> {
    io: Io,
    recording: Option<(Arc<Connection>, WakeClock)>,
}

impl<Io> Socket<Io> {
    pub(super) fn connection(&self) -> Option<Arc<Connection>> {
        self.recording.as_ref().map(|(connection, _)| connection.clone())
    }
}

impl<Io> Deref for Socket<Io> {
    type Target = Io;

    fn deref(&self) -> &Io {
        &self.io
    }
}

impl<Io> DerefMut for Socket<Io> {
    fn deref_mut(&mut self) -> &mut Io {
        &mut self.io
    }
}

/// Asks the kernel, which costs a system call.
fn stamp_of(io: &dyn Any, context: &mut Context<'_>) -> Poll<Option<u64>> {
    let Some(stream) = io.downcast_ref::<TcpStream>() else { return Poll::Ready(None) };
    let is_readable = ready!(stream.poll_read_ready(context)).is_ok();
    #[cfg(unix)]
    if is_readable {
        return Poll::Ready(lagtrace_recorder::first_unread_byte(std::os::fd::AsRawFd::as_raw_fd(
            stream,
        )));
    }
    Poll::Ready(None)
}

impl<Io: AsyncRead + Unpin + 'static> AsyncRead for Socket<Io> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { io, recording } = self.get_mut();
        let Some((connection, wakes)) = recording else {
            return Pin::new(io).poll_read(context, buffer);
        };
        wakes.poll(context, |woken_at, context| {
            let arrival = match woken_at.filter(|&at| at != LONG_AGO) {
                Some(at) => Some(at),
                None => ready!(stamp_of(io, context)),
            };
            let read = || Pin::new(io).poll_read(context, buffer);
            let result = ready!(answers::reading_requests(read));
            connection.has_read(arrival.unwrap_or(0));
            Poll::Ready(result)
        })
    }
}

impl<Io: AsyncWrite + Unpin> AsyncWrite for Socket<Io> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.io).poll_flush(context))?;
        self.recording.iter().for_each(|(connection, _)| connection.has_flushed());
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
