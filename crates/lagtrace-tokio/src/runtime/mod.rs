//! Replaces [`tokio::runtime`], for programs that build their own runtime.

mod builder;

use std::io;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

pub use builder::Builder;
#[cfg(tokio_unstable)]
#[doc(no_inline)]
pub use tokio::runtime::UnhandledPanic;
#[doc(no_inline)]
pub use tokio::runtime::{Handle, LocalOptions};

use crate::block_on;
use crate::group::Group;

/// Replaces [`tokio::runtime::Runtime`], and dereferences to it.
///
/// Only this type's own `block_on` is recorded. For a `LocalSet`, call
/// `runtime.block_on(local.run_until(future))` rather than `local.block_on(&runtime, future)`.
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
}

impl Runtime {
    /// As [`tokio::runtime::Runtime::new`].
    pub fn new() -> io::Result<Self> {
        Builder::new_multi_thread().enable_all().build()
    }
}

macro_rules! runtime_methods {
    ($($runtime:ty),*) => {$(
        impl Runtime<$runtime> {
            /// As [`tokio::runtime::Runtime::block_on`]. The calling thread is a loop in the trace.
            #[track_caller]
            pub fn block_on<F: Future>(&self, future: F) -> F::Output {
                match &self.recording {
                    Some(Recording(group)) => block_on::record(group, Box::pin(future), |future| self.tokio.block_on(future)),
                    None => self.tokio.block_on(future),
                }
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

impl<R> Deref for Runtime<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.tokio
    }
}

impl<R: std::fmt::Debug> std::fmt::Debug for Runtime<R> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.tokio.fmt(formatter)
    }
}
