//! The tower layer, and its service.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use http::{Request, Response};
use tower_layer::Layer;
use tower_service::Service;

use super::body::RecordedBody;
use super::connection::Connection;
use super::deadlines::memory_of;
use super::naming;
use super::open::Open;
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
            naming::name_by_matched_path(&request);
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
            Some(open) =>
                open.poll(memory_of(&*this.future), context, |context| this.future.poll(context)),
            None => this.future.poll(context),
        });
        let mut open = this.open.take();
        Poll::Ready(result.map(|response| {
            let is_streamed = open.as_mut().is_some_and(|open| open.has_head(&response));
            let streaming = match open {
                Some(open) if is_streamed => Some(Box::new(open)),
                Some(open) => {
                    open.has_handed_over();
                    None
                }
                None => None,
            };
            response.map(|body| RecordedBody::new(body, streaming))
        }))
    }
}
