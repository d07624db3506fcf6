//! Keeps the [code map](crate::code_map) up to date with what V8 compiles and moves.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};

use super::imports::imports;
use super::napi::{Env, Value};
use super::v8::{Isolate, RawIsolate, count_from_one};
use crate::code_map::{self, Position};
use crate::session::guarded;

const ADDED: c_int = 0;
const MOVED: c_int = 1;
const POSITION: c_int = 3;
const POSITIONS_END: c_int = 5;
const BYTECODE: c_int = 0;
const WASM: c_int = 2;

/// A `v8::JitCodeEvent`.
#[repr(C)]
pub(super) struct Event {
    kind: c_int,
    code_kind: c_int,
    start: usize,
    length: usize,
    script: Value,
    user_data: *mut c_void,
    wasm_source: *mut c_void,
    /// A name and its length, an offset and a position, or a new address.
    details: [usize; 3],
    isolate: RawIsolate,
}

imports! {
    Api {
        c"_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE" fn set_handler(RawIsolate, c_int, Option<extern "C" fn(&Event)>);
        c"_ZNK2v813UnboundScript5GetIdEv" fn id(Value) -> c_int;
        c"_ZN2v813UnboundScript13GetScriptNameEv" fn name(Value) -> Value;
        c"_ZN2v813UnboundScript19GetSourceMappingURLEv" fn map_url(Value) -> Value;
        c"_ZN2v813UnboundScript13GetLineNumberEi" fn line(Value, c_int) -> c_int;
        c"_ZN2v813UnboundScript15GetColumnNumberEi" fn column(Value, c_int) -> c_int;
    }
}

thread_local! {
    static ENV: Cell<Option<Env>> = const { Cell::new(None) };
    static POSITIONS: RefCell<Vec<Position>> = const { RefCell::new(Vec::new()) };
}

/// The script that new code comes from.
pub struct Script {
    value: Value,
    env: Env,
    api: &'static Api,
}

// SAFETY, for every call below: V8 holds the script for the length of the event.
#[allow(clippy::undocumented_unsafe_blocks)]
impl Script {
    pub fn id(&self) -> c_int {
        unsafe { (self.api.id)(self.value) }
    }

    pub fn name(&self) -> String {
        self.env.text(unsafe { (self.api.name)(self.value) })
    }

    pub fn map_url(&self) -> String {
        self.env.text(unsafe { (self.api.map_url)(self.value) })
    }

    /// The line and column of a character, counting from 1.
    pub fn locate(&self, character: u32) -> [u32; 2] {
        [self.api.line, self.api.column]
            .map(|get| count_from_one(unsafe { get(self.value, character as c_int) }))
    }
}

/// While this exists, V8 reports its code.
pub struct Subscription(Isolate, &'static Api);

/// Begins with the code that exists already, which takes one walk over the heap.
pub fn subscribe(isolate: Isolate) -> Option<Subscription> {
    const WITH_EXISTING: c_int = 1;
    let api = Api::get()?;
    ENV.set(Some(isolate.env));
    // SAFETY: the isolate is this thread's, and the handler takes what V8 passes.
    unsafe { (api.set_handler)(isolate.raw, WITH_EXISTING, Some(handle)) };
    Some(Subscription(isolate, api))
}

impl Drop for Subscription {
    fn drop(&mut self) {
        // SAFETY: the isolate is this thread's, and still alive.
        unsafe { (self.1.set_handler)(self.0.raw, 0, None) };
        ENV.set(None);
    }
}

/// Moves come from the garbage collector's threads, and the rest from the isolate's own.
extern "C" fn handle(event: &Event) {
    let (isolate, [first, second, _]) = (event.isolate as usize, event.details);
    guarded(|| match (event.kind, event.code_kind) {
        (_, WASM) => {}
        (ADDED, _) => {
            let code = event.start..event.start + event.length;
            let (Some(value), Some(env), Some(api)) =
                (event.script.non_empty(), ENV.get(), Api::get())
            else {
                return code_map::add_other(isolate, code);
            };
            // SAFETY: V8 passes the name with its length.
            let label = unsafe { std::slice::from_raw_parts(first as *const u8, second) };
            let script = Script { value, env, api };
            env.in_scope(|| {
                code_map::add_function(isolate, code, &String::from_utf8_lossy(label), &script)
            });
        }
        (MOVED, _) => code_map::move_code(isolate, event.start, first),
        (POSITION, BYTECODE) => {
            POSITIONS.with_borrow_mut(|all| {
                all.push(Position { offset: first as u32, character: second as u32 })
            });
        }
        (POSITIONS_END, BYTECODE) => code_map::expect(isolate, event.start, POSITIONS.take()),
        _ => {}
    });
}
