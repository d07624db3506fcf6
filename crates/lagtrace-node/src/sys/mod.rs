//! All that touches Node's memory or is called by Node.
//!
//! A hook runs inside the user's program. It leaves `errno` as it found it, always calls what it
//! replaced, and reaches the rest of the probe through [`with_probe`](crate::session::with_probe),
//! which stops panics.

#![allow(unsafe_code)]

pub mod code_events;
pub mod context;
mod enrol;
mod exports;
pub mod imports;
pub mod napi;
pub mod phases;
pub mod poll;
pub mod pool;
mod request_exports;
pub mod stack_sample;
pub mod uv;
pub mod v8;
mod writes;

use std::sync::LazyLock;

use lagtrace_stacks::{Module, keeping_errno};

/// The executable or library that holds libuv.
fn libuv() -> Option<&'static Module> {
    static MODULE: LazyLock<Option<Module>> =
        LazyLock::new(|| Module::at(imports::find(c"uv_run")? as usize));
    MODULE.as_ref()
}

/// The program's standard error is not ours to write to.
fn silence_panics() {
    std::panic::set_hook(Box::new(|_| {}));
}

/// Whether this is the process's first thread.
pub fn is_main_thread() -> bool {
    lagtrace_recorder::thread_number() as u32 == std::process::id()
}
