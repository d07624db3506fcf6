//! What only Linux has: a wait that ends within microseconds of its timeout.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;

pub(crate) use platform::Alarm;
