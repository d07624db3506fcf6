//! Replaces [`tokio::runtime`], for programs that build their own runtime.

mod builder;

use std::io;
use std::sync::Arc;
use std::time::Duration;

pub use builder::Builder;
#[cfg(tokio_unstable)]
#[doc(no_inline)]
pub use tokio::runtime::UnhandledPanic;
#[doc(no_inline)]
pub use tokio::runtime::{Handle, LocalOptions};

use tokio::runtime::{EnterGuard, RuntimeMetrics};
use tokio::task::JoinHandle;

use crate::block_on;
use crate::group::Group;
use crate::task::Task;

/// Replaces [`tokio::runtime::Runtime`].
///
/// Only this type's own `block_on` can be recorded, so it does not dereference to Tokio's. Write
/// `local_set.block_on(&runtime, future)` as `runtime.block_on(local_set.run_until(future))`.
pub struct Runtime<R = tokio::runtime::Runtime> {
    tokio: R,
    /// Dropped after the runtime, so that the recording covers its shutdown.
    recording: Option<Recording>,
}

/// Replaces [`tokio::runtime::LocalRuntime`].
pub type LocalRuntime = Runtime<tokio::runtime::LocalRuntime>;

struct Recording(Arc<Group>);

impl Drop for Recording {
    fn drop(&mut self) {
        crate::worker::leave(&self.0);
    }
}

impl<R> Runtime<R> {
    fn new_recorded(tokio: R, group: Option<Arc<Group>>) -> Self {
        Self { tokio, recording: group.map(Recording) }
    }

    /// Tokio's runtime, for code that needs that type. Its workers are recorded, but a future that
    /// is given to its `block_on` is not.
    pub fn as_tokio(&self) -> &R {
        &self.tokio
    }
}

impl Runtime {
    /// As [`tokio::runtime::Runtime::new`].
    pub fn new() -> io::Result<Self> {
        Builder::new_multi_thread().enable_all().build()
    }

    /// As [`tokio::runtime::Runtime::spawn`], and recorded like [`crate::spawn`].
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.tokio.spawn(Task::new(future))
    }
}

impl LocalRuntime {
    /// As [`tokio::runtime::LocalRuntime::spawn_local`], and recorded like [`crate::spawn`].
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.tokio.spawn_local(Task::new(future))
    }
}

macro_rules! runtime_methods {
    ($($runtime:ty),*) => {$(
        impl Runtime<$runtime> {
            /// As [`tokio::runtime::Runtime::block_on`]. The calling thread becomes a loop.
            #[track_caller]
            pub fn block_on<F: Future>(&self, future: F) -> F::Output {
                match &self.recording {
                    Some(Recording(group)) => {
                        block_on::record(group, Box::pin(future), |it| self.tokio.block_on(it))
                    }
                    None => self.tokio.block_on(future),
                }
            }

            /// As [`tokio::runtime::Runtime::spawn_blocking`].
            #[track_caller]
            pub fn spawn_blocking<T: Send + 'static>(
                &self,
                job: impl FnOnce() -> T + Send + 'static,
            ) -> JoinHandle<T> {
                self.tokio.spawn_blocking(job)
            }

            /// As [`tokio::runtime::Runtime::handle`].
            pub fn handle(&self) -> &Handle {
                self.tokio.handle()
            }

            /// As [`tokio::runtime::Runtime::enter`].
            pub fn enter(&self) -> EnterGuard<'_> {
                self.tokio.enter()
            }

            /// As [`tokio::runtime::Runtime::metrics`].
            pub fn metrics(&self) -> RuntimeMetrics {
                self.tokio.metrics()
            }

            /// As [`tokio::runtime::Runtime::shutdown_timeout`].
            pub fn shutdown_timeout(self, duration: Duration) {
                self.tokio.shutdown_timeout(duration);
            }

            /// As [`tokio::runtime::Runtime::shutdown_background`].
            pub fn shutdown_background(self) {
                self.tokio.shutdown_background();
            }
        }
    )*};
}

runtime_methods!(tokio::runtime::Runtime, tokio::runtime::LocalRuntime);

impl<R: std::fmt::Debug> std::fmt::Debug for Runtime<R> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.tokio.fmt(formatter)
    }
}
