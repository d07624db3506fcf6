use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::time::{Duration, Instant};

use super::timer::{Timer, time_until};
use crate::works::Kind;

/// Replaces [`tokio::time::sleep`].
#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    Sleep { tokio: tokio::time::sleep(duration), timer: Timer::new(Kind::Sleep, duration) }
}

/// Replaces [`tokio::time::sleep_until`].
#[track_caller]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep {
        tokio: tokio::time::sleep_until(deadline),
        timer: Timer::new(Kind::Sleep, time_until(deadline)),
    }
}

pin_project_lite::pin_project! {
    /// Replaces [`tokio::time::Sleep`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless you `.await` or poll them"]
    pub struct Sleep {
        #[pin]
        tokio: tokio::time::Sleep,
        timer: Timer,
    }
}

impl Sleep {
    /// As [`tokio::time::Sleep::deadline`].
    pub fn deadline(&self) -> Instant {
        self.tokio.deadline()
    }

    /// As [`tokio::time::Sleep::is_elapsed`].
    pub fn is_elapsed(&self) -> bool {
        self.tokio.is_elapsed()
    }

    /// As [`tokio::time::Sleep::reset`].
    pub fn reset(self: Pin<&mut Self>, deadline: Instant) {
        let this = self.project();
        this.tokio.reset(deadline);
        this.timer.period = time_until(deadline);
        this.timer.polled_at = None;
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let deadline = self.deadline();
        let this = self.project();
        this.timer.poll(context, |context| this.tokio.poll(context), |()| Some(deadline))
    }
}
