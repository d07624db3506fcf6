//! Gets the probe into each thread of a Node that is starting, with no change to Node's options.
//!
//! Each thread does something through the C library after Node has read its options and before it
//! loads the scripts of `--require`. The main thread looks for the variable of an IPC channel, and a
//! worker polls for its script. There the probe asks V8 for an interrupt, and runs `enrol.js` in it.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use lagtrace_stacks::{Redirect, Redirected};

use crate::entry::{Entry, UNKNOWN_NODE};
use crate::sys::imports::imports;
use crate::sys::napi::Value;
use crate::sys::v8::RawIsolate;
use crate::sys::{guarded, libuv, silence_panics};

/// What the script gives when Node has not read its options yet.
const TOO_EARLY: i32 = -1;

/// A `v8::Maybe<int32_t>`.
#[repr(C)]
pub(crate) struct MaybeInteger {
    is_there: bool,
    value: i32,
}

imports! {
    V8 {
        c"_ZN2v82V810GetVersionEv" fn version() -> *const c_char;
        c"_ZN2v87Isolate13TryGetCurrentEv" fn current_isolate() -> RawIsolate;
        c"_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_" fn interrupt(RawIsolate, unsafe extern "C" fn(RawIsolate, *mut c_void), *mut c_void);
        c"_ZN2v87Isolate17GetCurrentContextEv" fn context(RawIsolate) -> Value;
        c"_ZN2v86String11NewFromUtf8EPNS_7IsolateEPKcNS_13NewStringTypeEi" fn new_text(RawIsolate, *const u8, c_int, c_int) -> Value;
        c"_ZN2v86Script7CompileENS_5LocalINS_7ContextEEENS1_INS_6StringEEEPNS_12ScriptOriginE" fn compile(Value, Value, *mut c_void) -> Value;
        c"_ZN2v86Script3RunENS_5LocalINS_7ContextEEE" fn run(Value, Value) -> Value;
        c"_ZNK2v85Value10Int32ValueENS_5LocalINS_7ContextEEE" fn integer(Value, Value) -> MaybeInteger;
    }
}

static GETENV: Redirect = Redirect::new(c"getenv");
static WAITING_FOR_MAIN: Mutex<Option<Redirected>> = Mutex::new(None);

thread_local!(static IS_KNOWN: Cell<bool> = const { Cell::new(false) });

/// The preloaded library calls this before Node's `main`.
#[unsafe(no_mangle)]
unsafe extern "C" fn lagtrace_enter(link: *const c_char) {
    silence_panics();
    guarded(|| {
        // SAFETY: it is the loader's name for that library, which stays loaded.
        let entry = Entry::make(unsafe { CStr::from_ptr(link) }.to_bytes())?;
        watch_main_thread().map_err(|reason| entry.say_unrecorded(reason)).ok()
    });
}

fn watch_main_thread() -> Result<(), &'static str> {
    let v8 = V8::get().ok_or(UNKNOWN_NODE)?;
    // SAFETY: V8's version is a constant.
    if unsafe { CStr::from_ptr((v8.version)()) }.to_string_lossy().contains("electron") {
        return Err("it runs on Electron, not on Node");
    }
    // SAFETY: the hook has the signature of `getenv`, and libuv stays loaded.
    let redirected =
        unsafe { GETENV.to(libuv().ok_or(UNKNOWN_NODE)?, getenv as *const () as usize) };
    *WAITING_FOR_MAIN.lock().unwrap_or_else(PoisonError::into_inner) =
        Some(redirected.ok_or(UNKNOWN_NODE)?);
    Ok(())
}

unsafe extern "C" fn getenv(name: *const c_char) -> *mut c_char {
    type Original = unsafe extern "C" fn(*const c_char) -> *mut c_char;
    // SAFETY: the caller passes a C string.
    if unsafe { CStr::from_ptr(name) } == c"NODE_CHANNEL_FD" {
        enrol_this_thread();
    }
    // SAFETY: it is the function that this one replaced.
    unsafe { std::mem::transmute::<usize, Original>(GETENV.original())(name) }
}

/// A thread is enrolled once, if it runs JavaScript.
pub(super) fn enrol_this_thread() {
    let Some(v8) = Entry::get().and_then(|_| V8::get()).filter(|_| !IS_KNOWN.get()) else { return };
    // SAFETY: any thread may ask for its isolate, and interrupt it.
    unsafe {
        let isolate = (v8.current_isolate)();
        if !isolate.is_null() {
            IS_KNOWN.set(true);
            (v8.interrupt)(isolate, run_script, null_mut());
        }
    }
}

/// V8 calls this inside a handle scope, as the next JavaScript function is entered.
unsafe extern "C" fn run_script(isolate: RawIsolate, _: *mut c_void) {
    guarded(|| {
        let (entry, v8) = (Entry::get()?, V8::get()?);
        let source = &entry.script;
        // SAFETY: no empty handle is passed on. The script catches what it throws, so there is one
        // only when the thread is being ended.
        let outcome = unsafe {
            let context = (v8.context)(isolate).non_empty()?;
            let source = (v8.new_text)(isolate, source.as_ptr(), 0, source.len() as c_int);
            let script = (v8.compile)(context, source.non_empty()?, null_mut()).non_empty()?;
            (v8.integer)((v8.run)(script, context).non_empty()?, context)
        };
        match outcome.is_there.then_some(outcome.value)? {
            TOO_EARLY => IS_KNOWN.set(false),
            outcome => {
                entry.enrolled(outcome);
                WAITING_FOR_MAIN.lock().ok()?.take();
            }
        }
        Some(())
    });
}
