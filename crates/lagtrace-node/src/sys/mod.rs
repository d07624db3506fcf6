//! Calls into Node, V8 and libuv, and reads their memory. Nothing here knows of the probe.

#![allow(unsafe_code)]

pub mod context;
pub mod imports;
pub mod markers;
pub mod napi;
pub mod phases;
pub mod pool;
pub mod stack_sample;
pub mod uv;
pub mod v8;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use lagtrace_stacks::Module;

/// The executable or library that holds libuv.
pub fn libuv() -> Option<&'static Module> {
    static MODULE: LazyLock<Option<Module>> =
        LazyLock::new(|| Module::at(imports::find(c"uv_run")? as usize));
    MODULE.as_ref()
}

/// Keeps a panic from reaching Node, where it would abort the program.
#[inline]
pub fn guarded<T>(act: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(act)).ok()
}

/// The program's standard error is not ours to write to.
pub fn silence_panics() {
    std::panic::set_hook(Box::new(|_| {}));
}

/// Whether this is the process's first thread.
pub fn is_main_thread() -> bool {
    lagtrace_recorder::thread_number() as u32 == std::process::id()
}
