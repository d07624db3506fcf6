//! Records a Tokio program for lagtrace, which then names the line that blocked the runtime.
//!
//! Change one line, and run the program with `lagtrace record -- cargo run`:
//!
//! ```
//! #[lagtrace_tokio::main]
//! async fn main() {
//!     let task = tokio::spawn(async {
//!         std::thread::sleep(std::time::Duration::from_millis(60)); // The report points here.
//!     });
//!     task.await.unwrap();
//! }
//! ```
//!
//! It works on stable Tokio, without frame pointers or root. Unless `lagtrace record` or you set
//! `LAGTRACE_OUTPUT`, the program starts no thread and writes no file.
//!
//! | To get | Use |
//! | --- | --- |
//! | busy time, stalls and stacks of every runtime | [`macro@main`], [`macro@test`] or [`start`] |
//! | each poll of a task, and its wait after a wake | [`spawn`], [`task::spawn_local`] |
//! | how late each timer was, and why | [`time`] |
//! | how long blocking jobs queue | [`task::spawn_blocking`] |
//! | each route's latency, and which route delays which | `axum::serve`, or `RequestLayer` |
//! | your `tracing` spans | `layer` |

#[cfg(feature = "axum")]
pub mod axum;
mod block_on;
#[cfg(feature = "tracing")]
mod layer;
mod layout;
mod loops;
#[cfg(tokio_unstable)]
mod poll_hooks;
mod probe;
#[cfg(feature = "tower")]
mod requests;
pub mod runtime;
mod start;
pub mod task;
pub mod time;
mod waits;
mod wake;
mod watch;
mod worker;
mod works;

pub use lagtrace_tokio_macros::{main, test};
#[cfg(feature = "tracing")]
pub use layer::{SpanLayer, layer};
#[cfg(feature = "tower")]
pub use requests::{Recorded, RecordedBody, RecordedFuture, RequestLayer, name_request};
pub use start::start;
pub use task::spawn;
#[doc(hidden)]
pub use tokio::{main as __tokio_main, pin, test as __tokio_test};
