#![allow(unsafe_code)]

mod errno;
mod memory;
mod modules;
mod redirect;
mod thread;
mod timer;
mod waits;

pub use errno::keeping_errno;
pub(crate) use memory::{check_memory, read_memory};
pub(crate) use modules::{constants_of_executable, modules};
pub use redirect::{Redirect, Redirected, replace_constants};
pub(crate) use thread::BlockedThread;
pub use thread::{ThreadId, thread_pointer};
pub(crate) use timer::CpuTimer;
pub use waits::watch_waits;

/// Whether stacks can be taken on this platform.
pub const IS_SUPPORTED: bool = true;
