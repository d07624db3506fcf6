//! V8's public C++ interface, as Node exports it for addons.

pub mod heap_profiler;

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use super::imports::{find, imports};
use super::napi::{Env, Value};

pub type RawIsolate = *mut c_void;
type GcHook = extern "C" fn(RawIsolate, c_int, c_int);
type InterruptHook = extern "C" fn(RawIsolate, *mut c_void);

/// What V8 calls once it has been asked to.
pub struct Listener {
    pub gc_starts: GcHook,
    pub gc_ends: GcHook,
    pub call_ends: extern "C" fn(RawIsolate),
    pub interrupted: InterruptHook,
}

/// Room for a `v8::ScriptOrigin`.
#[repr(C)]
pub struct ScriptOrigin([Value; 16]);

/// A `v8::Location`. Both count from 0.
#[repr(C)]
pub struct Location {
    line: c_int,
    column: c_int,
}

imports! {
    V8 {
        c"_ZN2v87Isolate10GetCurrentEv" fn current_isolate() -> RawIsolate;
        c"_ZN2v87Isolate17GetCurrentContextEv" fn current_context(RawIsolate) -> Value;
        c"_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_" fn interrupt(RawIsolate, InterruptHook, *mut c_void);
        c"_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_" fn add_gc_start(RawIsolate, GcHook, c_int);
        c"_ZN2v87Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_" fn add_gc_end(RawIsolate, GcHook, c_int);
        c"_ZN2v87Isolate24RemoveGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEE" fn remove_gc_start(RawIsolate, GcHook);
        c"_ZN2v87Isolate24RemoveGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEE" fn remove_gc_end(RawIsolate, GcHook);
        c"_ZN2v87Isolate24AddCallCompletedCallbackEPFvPS0_E" fn add_call_end(RawIsolate, extern "C" fn(RawIsolate));
        c"_ZN2v87Isolate27RemoveCallCompletedCallbackEPFvPS0_E" fn remove_call_end(RawIsolate, extern "C" fn(RawIsolate));
        c"_ZN2v87Context17GetMicrotaskQueueEv" fn microtask_queue(Value) -> *const MicrotaskQueue;
        c"_ZNK2v88Function8ScriptIdEv" fn function_script(Value) -> c_int;
        c"_ZNK2v88Function19GetScriptLineNumberEv" fn function_line(Value) -> c_int;
        c"_ZNK2v88Function21GetScriptColumnNumberEv" fn function_column(Value) -> c_int;
        c"_ZNK2v88Function12GetDebugNameEv" fn function_name(Value) -> Value;
        c"_ZNK2v88Function15GetScriptOriginEv" fn function_origin(Value) -> ScriptOrigin;
        c"_ZNK2v88Function16GetBoundFunctionEv" fn bound_function(Value) -> Value;
        c"_ZN2v810StackTrace17CurrentStackTraceEPNS_7IsolateEiNS0_17StackTraceOptionsE" fn stack(RawIsolate, c_int, c_int) -> Value;
        c"_ZNK2v810StackTrace13GetFrameCountEv" fn frame_count(Value) -> c_int;
        c"_ZNK2v810StackTrace8GetFrameEPNS_7IsolateEj" fn frame(Value, RawIsolate, u32) -> Value;
        c"_ZNK2v810StackFrame11GetScriptIdEv" fn frame_script(Value) -> c_int;
        c"_ZNK2v810StackFrame11GetLocationEv" fn frame_location(Value) -> Location;
        c"_ZNK2v810StackFrame13GetScriptNameEv" fn frame_file(Value) -> Value;
        c"_ZNK2v810StackFrame15GetFunctionNameEv" fn frame_name(Value) -> Value;
        c"_ZN2v815MicrotasksScope19IsRunningMicrotasksEPNS_7IsolateE" fn runs_microtasks(RawIsolate) -> bool;
        c"_ZN4node29AsyncHooksGetExecutionAsyncIdEPN2v87IsolateE" fn async_id(RawIsolate) -> f64;
    }
}

/// Tells places in code apart, for as long as their isolate lives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PlaceKey([c_int; 3]);

/// A place as V8 names it. Line and column count from 1, and are 0 when unknown.
pub struct Place {
    pub function: String,
    pub script: String,
    pub line: u32,
    pub column: u32,
}

pub fn count_from_one(index: c_int) -> u32 {
    (index + 1).max(0) as u32
}

/// This thread's V8. It is dropped with the probe, before V8 is.
#[derive(Clone, Copy)]
pub struct Isolate {
    pub raw: RawIsolate,
    pub env: Env,
    api: &'static V8,
    listener: &'static Listener,
}

// SAFETY, for every call below: the isolate is this thread's and alive, and each value is of the
// class whose method is called, in a handle scope that is still open.
#[allow(clippy::undocumented_unsafe_blocks)]
impl Isolate {
    pub fn current(env: Env, listener: &'static Listener) -> Option<Self> {
        let api = V8::get()?;
        let raw = unsafe { (api.current_isolate)() };
        (!raw.is_null()).then_some(Self { raw, env, api, listener })
    }

    /// Names this isolate among the process's.
    pub fn id(self) -> usize {
        self.raw as usize
    }

    pub fn context(self) -> Option<Value> {
        unsafe { (self.api.current_context)(self.raw) }.non_empty()
    }

    /// Reports garbage collection to the listener, or stops doing so.
    pub fn watch_gc(self, on: bool) {
        const EVERY_KIND: c_int = 31;
        let Listener { gc_starts: starts, gc_ends: ends, .. } = *self.listener;
        if on {
            unsafe { (self.api.add_gc_start)(self.raw, starts, EVERY_KIND) };
            unsafe { (self.api.add_gc_end)(self.raw, ends, EVERY_KIND) };
        } else {
            unsafe { (self.api.remove_gc_start)(self.raw, starts) };
            unsafe { (self.api.remove_gc_end)(self.raw, ends) };
        }
    }

    /// Tells the listener whenever a call from Node into JavaScript returns, or stops doing so.
    pub fn watch_calls(self, on: bool) {
        let change = if on { self.api.add_call_end } else { self.api.remove_call_end };
        unsafe { change(self.raw, self.listener.call_ends) };
    }

    /// Where a value is until the next garbage collection.
    #[inline]
    pub fn address_of(self, value: Value) -> usize {
        value.non_empty().map_or(0, |slot| unsafe { *slot.0.cast::<usize>() })
    }

    /// The function with source text that `callback` is, or is bound to.
    #[inline]
    pub fn function(self, mut callback: Value) -> Option<(Value, PlaceKey)> {
        static START: LazyLock<Option<unsafe extern "C" fn(Value) -> c_int>> =
            LazyLock::new(|| {
                let method = find(c"_ZNK2v88Function22GetScriptStartPositionEv")?;
                Some(unsafe {
                    std::mem::transmute::<*mut c_void, unsafe extern "C" fn(Value) -> c_int>(method)
                })
            });
        while self.env.is_function(callback) {
            let script = unsafe { (self.api.function_script)(callback) };
            if script <= 0 {
                callback = unsafe { (self.api.bound_function)(callback) };
            } else if let Some(start) = *START {
                return Some((callback, PlaceKey([script, unsafe { start(callback) }, 0])));
            } else {
                let [line, column] = [self.api.function_line, self.api.function_column]
                    .map(|get| unsafe { get(callback) });
                return Some((callback, PlaceKey([script, line, column])));
            }
        }
        None
    }

    /// Where a function from [`function`](Self::function) is defined.
    pub fn place_of_function(self, function: Value) -> Place {
        let ScriptOrigin([first, second, ..]) = unsafe { (self.api.function_origin)(function) };
        // Node 20 has the isolate before the name.
        let script = if first.0 == self.raw { second } else { first };
        Place {
            function: self.env.text(unsafe { (self.api.function_name)(function) }),
            script: self.env.text(script),
            line: count_from_one(unsafe { (self.api.function_line)(function) }),
            column: count_from_one(unsafe { (self.api.function_column)(function) }),
        }
    }

    /// Visits the running frames, innermost first. Only for a point at which V8 has interrupted itself.
    pub fn visit_stack(self, depth: usize, mut visit: impl FnMut(PlaceKey, &dyn Fn() -> Place)) {
        const DETAILED: c_int = 0x7f;
        self.env.in_scope(|| {
            let stack =
                unsafe { (self.api.stack)(self.raw, depth as c_int, DETAILED) }.non_empty()?;
            for index in 0..unsafe { (self.api.frame_count)(stack) } {
                let frame = unsafe { (self.api.frame)(stack, self.raw, index as u32) };
                let Location { line, column } = unsafe { (self.api.frame_location)(frame) };
                visit(PlaceKey([unsafe { (self.api.frame_script)(frame) }, line, column]), &|| {
                    Place {
                        function: self.env.text(unsafe { (self.api.frame_name)(frame) }),
                        script: self.env.text(unsafe { (self.api.frame_file)(frame) }),
                        line: count_from_one(line),
                        column: count_from_one(column),
                    }
                });
            }
            Some(())
        });
    }

    pub fn runs_microtasks(self) -> bool {
        unsafe { (self.api.runs_microtasks)(self.raw) }
    }

    /// Differs from one `process.nextTick` callback to the next.
    pub fn async_id(self) -> u64 {
        self.env.in_scope(|| unsafe { (self.api.async_id)(self.raw) }) as u64
    }

    pub fn remote(self) -> Remote {
        let queue = self.context().map(|context| unsafe { (self.api.microtask_queue)(context) });
        let microtasks = queue
            .filter(|queue| unsafe { queue.as_ref() }.is_some_and(MicrotaskQueue::is_as_expected));
        Remote { raw: self.raw, api: self.api, interrupted: self.listener.interrupted, microtasks }
    }
}

/// The first fields of V8's own class, which its generated code depends on too.
#[repr(C)]
pub struct MicrotaskQueue {
    vtable: usize,
    size: usize,
    capacity: usize,
    start: usize,
    ring: usize,
    finished: usize,
}

impl MicrotaskQueue {
    fn is_as_expected(&self) -> bool {
        let has_ring = self.capacity.is_power_of_two() && self.start < self.capacity;
        self.size <= self.capacity && if self.ring == 0 { self.capacity == 0 } else { has_ring }
    }
}

/// What another thread may do with an isolate. The probe takes it away before the isolate goes.
pub struct Remote {
    pub raw: RawIsolate,
    api: &'static V8,
    interrupted: InterruptHook,
    microtasks: Option<*const MicrotaskQueue>,
}

// SAFETY: V8 allows interrupts from any thread.
unsafe impl Send for Remote {}

impl Remote {
    /// Has V8 call the listener as soon as it next runs JavaScript.
    pub fn interrupt(&self) {
        // SAFETY: the isolate is alive.
        unsafe { (self.api.interrupt)(self.raw, self.interrupted, null_mut()) };
    }

    /// The address of the word that counts the promise jobs that have run.
    pub fn microtask_counter(&self) -> Option<usize> {
        self.microtasks.map(|queue| queue as usize + std::mem::offset_of!(MicrotaskQueue, finished))
    }

    /// Three words, of which the first or the last changes whenever a promise job begins.
    pub fn microtask_progress(&self) -> Option<std::ops::Range<usize>> {
        let start = self.microtasks? as usize + std::mem::offset_of!(MicrotaskQueue, start);
        Some(start..self.microtask_counter()? + size_of::<usize>())
    }
}
