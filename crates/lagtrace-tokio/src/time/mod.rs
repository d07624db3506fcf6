//! Replaces [`tokio::time`], and records how late each timer was.
//!
//! Lateness runs from the deadline until the timer's `await` resumes. A timer counts only if it
//! was being waited for: one that is first polled after its deadline was not held up by the loop.
//!
//! ```
//! use lagtrace_tokio::time::{self, Duration};
//!
//! #[lagtrace_tokio::main]
//! async fn main() {
//!     time::sleep(Duration::from_millis(1)).await;
//!     let never = std::future::pending::<()>();
//!     assert!(time::timeout(Duration::from_millis(1), never).await.is_err());
//! }
//! ```

mod interval;
mod sleep;
mod timeout;

use std::task::Poll;

pub use interval::{Interval, interval, interval_at};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Timeout, timeout, timeout_at};
#[doc(no_inline)]
pub use tokio::time::{Duration, Instant, MissedTickBehavior, error};

use crate::worker;
use crate::works::{Kind, Work};

/// What the trace needs to know of a timer.
#[derive(Debug)]
struct Timer {
    work: Work,
    /// How long the timer was set for.
    period: Duration,
    /// When it was last polled and found pending.
    polled_at: Option<u64>,
}

impl Timer {
    #[track_caller]
    fn new(kind: Kind, period: Duration) -> Self {
        Self { work: Work::here(kind), period, polled_at: None }
    }

    /// Takes the result of each poll. It is ready with the deadline that has passed.
    fn polled(&mut self, poll: Poll<Instant>) {
        if crate::start::started().is_none() {
            return;
        }
        match (poll, self.polled_at.take()) {
            (Poll::Pending, _) => self.polled_at = Some(worker::now()),
            (Poll::Ready(deadline), Some(polled_at)) => {
                worker::join_if_unjoined();
                worker::with(|worker| {
                    worker.timer_fired(&self.work, deadline, self.period, polled_at)
                });
            }
            (Poll::Ready(_), None) => {}
        }
    }
}

fn time_until(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}
