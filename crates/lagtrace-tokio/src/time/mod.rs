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
mod timer;

pub use interval::{Interval, interval, interval_at};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Timeout, timeout, timeout_at};
#[doc(no_inline)]
pub use tokio::time::{Duration, Instant, MissedTickBehavior, error};
