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
    waited_for: bool,
}

impl Timer {
    #[track_caller]
    fn new(kind: Kind, period: Duration) -> Self {
        Self { work: Work::here(kind), period, waited_for: false }
    }

    /// Takes the result of each poll. It is ready with the deadline that has passed.
    fn polled(&mut self, poll: Poll<Instant>) {
        match poll {
            Poll::Pending => self.waited_for = true,
            Poll::Ready(deadline) if std::mem::take(&mut self.waited_for) => {
                worker::with(|worker| worker.timer_fired(&self.work, deadline, self.period));
            }
            Poll::Ready(_) => {}
        }
    }
}

fn time_until(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}
