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
//! | busy time, and each stall with its stack | [`macro@main`], or [`runtime::Builder`] |
//! | each poll of a task, and its wait after a wake | [`spawn`], [`task::spawn_local`] |
//! | how late each timer was, and why | [`time`] |
//! | how long blocking jobs queue | [`task::spawn_blocking`] |
//! | your `tracing` spans | `layer` |

mod block_on;
mod group;
#[cfg(feature = "tracing")]
mod layer;
#[cfg(tokio_unstable)]
mod poll_hooks;
pub mod runtime;
mod sampler;
mod sys;
pub mod task;
pub mod time;
mod wake;
mod worker;
mod works;

pub use lagtrace_tokio_macros::main;
#[cfg(feature = "tracing")]
pub use layer::{SpanLayer, layer};
pub use task::spawn;
#[doc(hidden)]
pub use tokio::main as __tokio_main;
