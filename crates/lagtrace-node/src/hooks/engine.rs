//! Hears of V8's collections, returns from JavaScript, and interrupts.

use std::ffi::{c_int, c_void};

use lagtrace_stacks::keeping_errno;

use crate::current::with_probe;
use crate::probe::Probe;
use crate::sys::napi::Env;
use crate::sys::v8::{Isolate, Listener, RawIsolate};

/// This thread's isolate, which tells the probe of whatever it is asked to watch.
pub fn watch(env: Env) -> Option<Isolate> {
    Isolate::current(env, &Listener { gc_starts, gc_ends, call_ends, interrupted })
}

extern "C" fn gc_starts(_: RawIsolate, _: c_int, _: c_int) {
    with_probe(Probe::gc_starts);
}

extern "C" fn gc_ends(_: RawIsolate, _: c_int, _: c_int) {
    with_probe(Probe::gc_ends);
}

extern "C" fn call_ends(_: RawIsolate) {
    with_probe(Probe::call_ends);
}

extern "C" fn interrupted(_: RawIsolate, _: *mut c_void) {
    keeping_errno(|| with_probe(Probe::interrupted));
}
