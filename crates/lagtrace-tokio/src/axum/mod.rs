//! Replaces [`axum::serve()`], and records each request with its route.
//!
//! ```no_run
//! use axum::{Router, routing::get};
//!
//! #[lagtrace_tokio::main]
//! async fn main() -> std::io::Result<()> {
//!     let app = Router::new().route("/orders/{id}", get(|| async { "an order" }));
//!     let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
//!     lagtrace_tokio::axum::serve(listener, app).await
//! }
//! ```

mod routes;
mod socket;

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use axum::serve::{IncomingStream, Listener, ListenerExt, Serve, TapIo};
pub use socket::{Socket, Sockets};
use tower_service::Service;

use crate::requests::{Connection, Recorded, RecordedFuture};

/// The listener that axum sees. It is a `TapIo`, because axum gives those their `ConnectInfo`.
pub type Listening<L> = TapIo<Sockets<L>, fn(&mut Socket<<L as Listener>::Io>)>;

/// Replaces [`axum::serve()`], and starts the recording.
///
/// A request counts from when its bytes reached the kernel until the last write of its reply. It
/// gets its route if `app` is a `Router`, or a router's `into_make_service`, with or without a
/// `SocketAddr` as connect info. Give any other app's router the [`RequestLayer`](crate::RequestLayer).
pub fn serve<L, M, S>(listener: L, mut app: M) -> Serve<Listening<L>, App<M>, Served<S>>
where
    L: Listener,
    M: for<'a> Service<IncomingStream<'a, Listening<L>>, Error = Infallible, Response = S>
        + 'static,
    S: Service<Request, Response = Response, Error = Infallible> + Clone + Send + 'static,
    S::Future: Send,
{
    crate::start();
    if crate::start::started().is_some() {
        routes::name_routes_of(&mut app);
        crate::requests::begin_serving();
    }
    let tap: fn(&mut Socket<L::Io>) = |_| {};
    axum::serve(Sockets::new(listener).tap_io(tap), App(app))
}

/// Makes a [`Served`] for each connection.
pub struct App<M>(M);

impl<'a, L: Listener, M> Service<IncomingStream<'a, Listening<L>>> for App<M>
where
    M: Service<IncomingStream<'a, Listening<L>>, Error = Infallible>,
{
    type Response = Served<M::Response>;
    type Error = Infallible;
    type Future = Connecting<M::Future>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, incoming: IncomingStream<'a, Listening<L>>) -> Self::Future {
        Connecting { connection: incoming.io().connection(), future: self.0.call(incoming) }
    }
}

pin_project_lite::pin_project! {
    /// The future of an [`App`].
    pub struct Connecting<F> {
        #[pin]
        future: F,
        connection: Option<Arc<Connection>>,
    }
}

impl<F: Future<Output = Result<S, Infallible>>, S> Future for Connecting<F> {
    type Output = Result<Served<S>, Infallible>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let Ok(service) = ready!(this.future.poll(context));
        Poll::Ready(Ok(Served(Recorded::new(service, this.connection.take()))))
    }
}

/// The service of one connection.
#[derive(Clone)]
pub struct Served<S>(Recorded<S>);

impl<S: Service<Request, Response = Response, Error = Infallible>> Service<Request> for Served<S> {
    type Response = Response;
    type Error = Infallible;
    type Future = Serving<S::Future>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        Serving { future: self.0.call(request) }
    }
}

pin_project_lite::pin_project! {
    /// The future of a [`Served`].
    pub struct Serving<F> {
        #[pin]
        future: RecordedFuture<F>,
    }
}

impl<F: Future<Output = Result<Response, Infallible>>> Future for Serving<F> {
    type Output = Result<Response, Infallible>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Ok(response) = ready!(self.project().future.poll(context));
        Poll::Ready(Ok(response.map(|body| body.into_plain().unwrap_or_else(Body::new))))
    }
}
