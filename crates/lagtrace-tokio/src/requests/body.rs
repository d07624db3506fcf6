//! Follows a reply that is streamed.

use std::pin::Pin;
use std::task::{Context, Poll};

use http_body::{Body, Frame, SizeHint};

use super::deadlines::memory_of;
use super::open::Open;

pin_project_lite::pin_project! {
    /// The body of a [`Recorded`](crate::Recorded) service's reply.
    pub struct RecordedBody<B> {
        #[pin]
        body: B,
        open: Option<Box<Open>>,
    }
}

impl<B> RecordedBody<B> {
    pub(super) fn new(body: B, open: Option<Box<Open>>) -> Self {
        Self { body, open }
    }

    /// The body itself, if there is nothing to follow in it.
    #[cfg(feature = "axum")]
    pub(crate) fn into_plain(self) -> Result<B, Box<Self>> {
        if self.open.is_none() { Ok(self.body) } else { Err(Box::new(self)) }
    }
}

impl<B: Default> Default for RecordedBody<B> {
    fn default() -> Self {
        Self::new(B::default(), None)
    }
}

impl<B: Body> Body for RecordedBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        let mut this = self.project();
        let Some(open) = this.open else { return this.body.poll_frame(context) };
        let body = memory_of(&*this.body);
        let frame = open.poll(body, context, |context| this.body.as_mut().poll_frame(context));
        let is_over = match &frame {
            Poll::Ready(None) => true,
            Poll::Ready(Some(Ok(frame))) => frame.is_trailers() || this.body.is_end_stream(),
            Poll::Ready(Some(Err(_))) | Poll::Pending => false,
        };
        if let Some(open) = this.open.take_if(|_| is_over) {
            open.has_handed_over();
        }
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
