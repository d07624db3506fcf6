//! All that depends on the operating system or the processor. A port adds a file beside `linux.rs`.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod platform;

#[cfg(target_os = "linux")]
mod timestamps;

pub use platform::*;
#[cfg(target_os = "linux")]
pub use timestamps::*;
