//! The functions that the probe's scripts call.

#![allow(unsafe_code)]

mod function;
mod requests;

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;

use self::function::function;
use self::requests::request_from;
use crate::current::{self, with_probe};
use crate::entry::Entry;
use crate::session::{self, Options};
use crate::sys::napi::{CallInfo, Env, RawEnv, Value};
use crate::sys::{guarded, silence_panics};

function!(start(env, trace, script, lifeline, major, timer_now) {
    let outcome = guarded(|| {
        stop_with_thread(env);
        session::start(env, &Options {
            trace: env.text(trace),
            script: env.text(script),
            lifeline: env.text(lifeline),
            node_major: env.number(major) as u32,
            timer_now: env.number(timer_now) as u64,
        })
    });
    finish_with_process();
    let refusal = outcome.unwrap_or_else(|| Err("the probe failed as it started".into())).err();
    if let (Some(reason), Some(entry), "") = (&refusal, Entry::get(), &*env.text(lifeline)) {
        guarded(|| entry.say_unrecorded(reason));
    }
    Some(env.new_text(&refusal.unwrap_or_default()))
});

function!(caveat(env, sentence) {
    with_probe(|probe| probe.caveat(&env.text(sentence))).and(None)
});

function!(line_that_sets(env, callback) {
    let line = with_probe(|probe| probe.callbacks.line_that_sets(callback));
    Some(env.new_number(line.unwrap_or(0).into()))
});

function!(timer(env, callback, due, period, repeats, line, request) {
    let [due, period, repeats, line] = [due, period, repeats, line].map(|value| env.number(value) as u64);
    let request = request_from(env, request);
    with_probe(|probe| probe.timer_starts(callback, [due, period], repeats != 0, line as u32, request)).and(None)
});

function!(queued(env, async_id) {
    with_probe(|probe| probe.immediate_queued(env.number(async_id) as u64)).and(None)
});

function!(immediate(env, callback, async_id) {
    with_probe(|probe| probe.immediate_starts(callback, env.number(async_id) as u64)).and(None)
});

extern "C" fn returned(_: RawEnv, _: CallInfo) -> Value {
    with_probe(|probe| probe.timeline.callback_returned());
    Value::EMPTY
}

/// A thread that ends by itself runs Node's cleanup hooks.
fn stop_with_thread(env: Env) {
    thread_local!(static HOOKED: Cell<bool> = const { Cell::new(false) });
    extern "C" fn stop(_: *mut c_void) {
        current::stop();
    }
    if !HOOKED.replace(true) {
        env.on_cleanup(stop);
    }
}

/// `process.exit()` runs only the C library's hooks, the latest first, when V8 is already shut down.
fn finish_with_process() {
    static PROCESS: OnceLock<u32> = OnceLock::new();
    extern "C" fn finish() {
        // A forked child may have inherited our locks held.
        if PROCESS.get() == Some(&std::process::id()) {
            with_probe(|probe| probe.finish());
        }
    }
    PROCESS.get_or_init(|| {
        lagtrace_recorder::at_exit(finish);
        std::process::id()
    });
}

/// Node calls this each time a thread loads the library.
#[unsafe(no_mangle)]
unsafe extern "C" fn napi_register_module_v1(env: RawEnv, exports: Value) -> Value {
    silence_panics();
    // SAFETY: Node has just passed it.
    if let Some(env) = unsafe { Env::new(env) } {
        env.export(exports, c"start", start);
        env.export(exports, c"caveat", caveat);
        env.export(exports, c"queued", queued);
        env.export(exports, c"lineThatSets", line_that_sets);
        env.export(exports, c"timer", timer);
        env.export(exports, c"immediate", immediate);
        env.export(exports, c"returned", returned);
        requests::export(env, exports);
    }
    exports
}
