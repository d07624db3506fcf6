use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::time::error::Elapsed;
use tokio::time::{Duration, Instant};

use super::timer::{Timer, time_until};
use crate::works::Kind;

/// Replaces [`tokio::time::timeout`].
#[track_caller]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    let deadline = Instant::now().checked_add(duration);
    let tokio = match deadline {
        Some(deadline) => tokio::time::timeout_at(deadline, future.into_future()),
        None => tokio::time::timeout(duration, future.into_future()),
    };
    Timeout { tokio, deadline, timer: Timer::new(Kind::Timeout, duration) }
}

/// Replaces [`tokio::time::timeout_at`].
#[track_caller]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    let timer = Timer::new(Kind::Timeout, time_until(deadline));
    Timeout {
        tokio: tokio::time::timeout_at(deadline, future.into_future()),
        deadline: Some(deadline),
        timer,
    }
}

pin_project_lite::pin_project! {
    /// Replaces [`tokio::time::Timeout`]. It is a victim in the trace only if it elapses.
    #[derive(Debug)]
    #[must_use = "futures do nothing unless you `.await` or poll them"]
    pub struct Timeout<F> {
        #[pin]
        tokio: tokio::time::Timeout<F>,
        // `None` if it is further off than the clock can count.
        deadline: Option<Instant>,
        timer: Timer,
    }
}

impl<F> Timeout<F> {
    /// As [`tokio::time::Timeout::get_ref`].
    pub fn get_ref(&self) -> &F {
        self.tokio.get_ref()
    }

    /// As [`tokio::time::Timeout::get_mut`].
    pub fn get_mut(&mut self) -> &mut F {
        self.tokio.get_mut()
    }

    /// As [`tokio::time::Timeout::into_inner`].
    pub fn into_inner(self) -> F {
        self.tokio.into_inner()
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, Elapsed>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let if_elapsed = |result: &Self::Output| this.deadline.filter(|_| result.is_err());
        this.timer.poll(context, |context| this.tokio.poll(context), if_elapsed)
    }
}
