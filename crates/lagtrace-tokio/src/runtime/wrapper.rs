//! A runtime whose `block_on` and `spawn` are recorded.

use std::time::Duration;

use tokio::runtime::{EnterGuard, Handle};
use tokio::task::JoinHandle;

use super::versions;
use crate::block_on;
use crate::start::started;
use crate::task::Task;

/// Replaces [`tokio::runtime::Runtime`].
///
/// Its `block_on` records each poll of the future, so it does not dereference to Tokio's. Write
/// `local_set.block_on(&runtime, future)` as `runtime.block_on(local_set.run_until(future))`.
pub struct Runtime<R = tokio::runtime::Runtime> {
    pub(super) tokio: R,
}

type TokiosLocalRuntime = <() as versions::Types>::LocalRuntime;

/// Replaces Tokio's `LocalRuntime`.
pub type LocalRuntime = Runtime<TokiosLocalRuntime>;

/// Tokio's `LocalOptions`.
pub type LocalOptions = <() as versions::Types>::LocalOptions;

/// Tokio's `RuntimeMetrics`.
type RuntimeMetrics = <() as versions::Types>::RuntimeMetrics;

impl<R> Runtime<R> {
    /// Tokio's runtime, for code that needs that type.
    pub fn as_tokio(&self) -> &R {
        &self.tokio
    }
}

impl Runtime {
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
    /// As Tokio's `LocalRuntime::spawn_local`, and recorded like [`crate::spawn`].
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
                match started() {
                    Some(_) => block_on::record(self.handle(), Box::pin(future), |main| self.tokio.block_on(main)),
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
                #[allow(unused_imports)]
                use versions::MissingMetrics;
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

runtime_methods!(tokio::runtime::Runtime, TokiosLocalRuntime);

impl<R: std::fmt::Debug> std::fmt::Debug for Runtime<R> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.tokio.fmt(formatter)
    }
}
