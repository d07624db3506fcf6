//! Records the requests of a tower service.

pub(crate) mod answers;
mod body;
mod connection;
mod deadlines;
pub(crate) mod looks;
mod naming;
mod open;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod reads;
mod reply;
mod service;

pub use body::RecordedBody;
#[cfg(feature = "axum")]
pub(crate) use connection::Connection;
#[cfg(feature = "axum")]
pub(crate) use naming::name_by_matched_path;
pub use naming::name_request;
#[cfg(feature = "axum")]
pub(crate) use open::begin_serving;
pub use service::{Recorded, RecordedFuture, RequestLayer};
