//! Replaces [`tokio::runtime`], for programs that build their own runtime.

mod builder;
pub(crate) mod versions;
mod wrapper;

pub use builder::Builder;
#[doc(no_inline)]
pub use tokio::runtime::Handle;
#[cfg(tokio_unstable)]
#[doc(no_inline)]
pub use tokio::runtime::UnhandledPanic;
pub use wrapper::{LocalOptions, LocalRuntime, Runtime};
