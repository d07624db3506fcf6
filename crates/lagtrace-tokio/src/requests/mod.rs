//! Records the requests of a tower service.

mod body;
mod connection;
mod naming;
mod open;

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

pub use body::RecordedBody;
pub(crate) use connection::Connection;
use http::{Request, Response};
#[cfg(feature = "axum")]
pub(crate) use naming::name_by_matched_path;
pub use naming::name_request;
use open::Open;
use tower_layer::Layer;
use tower_service::Service;

use crate::start::started;

/// Records each request of a hyper, tonic or axum service, with its route.
///
/// A request counts from when the layer is called until its reply's body has been handed over. So
/// its wait in the kernel is not seen, which `lagtrace_tokio::axum::serve` adds. The route is
/// axum's, or the gRPC method, or what [`name_request`] says.
///
/// ```
/// # use axum::{Router, routing::get};
/// let app: Router = Router::new().route("/", get(|| async {})).layer(lagtrace_tokio::RequestLayer);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct RequestLayer;

impl<S> Layer<S> for RequestLayer {
    type Service = Recorded<S>;

    fn layer(&self, inner: S) -> Recorded<S> {
        Recorded::new(inner, None)
    }
}

/// A service under the [`RequestLayer`].
#[derive(Clone)]
pub struct Recorded<S> {
    inner: S,
    connection: Option<Arc<Connection>>,
}

impl<S> Recorded<S> {
    pub(crate) fn new(inner: S, connection: Option<Arc<Connection>>) -> Self {
        Self { inner, connection }
    }
}

impl<S, In, Out> Service<Request<In>> for Recorded<S>
where
    S: Service<Request<In>, Response = Response<Out>>,
    Out: http_body::Body,
{
    type Response = Response<RecordedBody<Out>>;
    type Error = S::Error;
    type Future = RecordedFuture<S::Future>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        // Under another such layer, this one only names the request.
        let is_outermost = started().is_some() && !naming::is_in_request();
        let mut open = is_outermost.then(|| Open::new(&request, self.connection.clone()));
        let call = || {
            #[cfg(feature = "axum")]
            name_by_matched_path(&request);
            self.inner.call(request)
        };
        let future = match &mut open {
            Some(open) => open.naming(call),
            None => call(),
        };
        RecordedFuture { future, open }
    }
}

pin_project_lite::pin_project! {
    /// The reply of a [`Recorded`] service.
    pub struct RecordedFuture<F> {
        #[pin]
        future: F,
        open: Option<Open>,
    }
}

impl<F, Out, Error> Future for RecordedFuture<F>
where
    F: Future<Output = Result<Response<Out>, Error>>,
    Out: http_body::Body,
{
    type Output = Result<Response<RecordedBody<Out>>, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let result = ready!(match this.open {
            Some(open) => open.poll(context, |context| this.future.poll(context)),
            None => this.future.poll(context),
        });
        let open = this.open.take();
        Poll::Ready(result.map(|response| {
            let streaming = open.and_then(|open| open.has_head(&response));
            response.map(|body| RecordedBody::new(body, streaming))
        }))
    }
}
