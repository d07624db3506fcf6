//! Keeps the [code map](crate::code_map) up to date with what V8 compiles and moves.
//!
//! V8 is in the middle of its work when it announces code, so the handler never calls it.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use lagtrace_recorder::Folder;
use lagtrace_stacks::{keeping_errno, memory};

use crate::code_map::{self, NewCode};
use crate::heap::{self, Script};
use crate::sys::guarded;
use crate::sys::imports::imports;
use crate::sys::v8::{Isolate, RawIsolate};

const ADDED: c_int = 0;
const MOVED: c_int = 1;
const POSITION: c_int = 3;
const POSITIONS_END: c_int = 5;
const BYTECODE: c_int = 0;
const WASM: c_int = 2;

/// A `v8::JitCodeEvent`.
#[repr(C)]
pub(crate) struct Event<'a> {
    kind: c_int,
    code_kind: c_int,
    start: usize,
    length: usize,
    /// A handle of the function that the code belongs to.
    function: Option<&'a usize>,
    user_data: *mut c_void,
    wasm_source: *mut c_void,
    /// A name and its length, an offset and a position, or a new address.
    details: [usize; 3],
    isolate: RawIsolate,
}

imports! {
    Api {
        c"_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE" fn set_handler(RawIsolate, c_int, Option<extern "C" fn(&Event)>);
    }
}

thread_local! {
    /// The offsets and characters of the bytecode that is being announced.
    static POSITIONS: RefCell<Vec<(i32, u32)>> = const { RefCell::new(Vec::new()) };
}

/// While this exists, the isolate has a code map.
pub struct Mapped(Isolate, &'static Api);

impl Mapped {
    /// Begins with the code that exists already, which takes one walk over the heap.
    pub fn new(isolate: Isolate, folder: &Folder) -> Option<Self> {
        const WITH_EXISTING: c_int = 1;
        let api = Api::get().filter(|_| heap::is_readable())?;
        code_map::create(isolate.id(), folder);
        // SAFETY: the isolate is this thread's, and the handler takes what V8 passes.
        unsafe { (api.set_handler)(isolate.raw, WITH_EXISTING, Some(handle)) };
        // Node's own functions exist already, so an empty map means that the heap was misread.
        Some(Self(isolate, api)).filter(|_| code_map::has_code(isolate.id()))
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: the isolate is this thread's, and still alive.
        unsafe { (self.1.set_handler)(self.0.raw, 0, None) };
        code_map::remove(self.0.id());
    }
}

/// Loading a framework announces thousands of functions, and a checked read is a system call. So
/// only the first are checked, until one has led to a script.
fn script_of(function: usize) -> Option<Script> {
    static IS_LAYOUT_PROVEN: AtomicBool = AtomicBool::new(false);
    if IS_LAYOUT_PROVEN.load(Relaxed) {
        // SAFETY: the offsets are right, and no object moves while V8 announces code.
        let read = |address| Some(unsafe { (address as *const usize).read() });
        if let Some(script) = Script::of_function(function, read) {
            return Some(script);
        }
    } else if let Some(script) = Script::of_function(function, memory::word) {
        IS_LAYOUT_PROVEN.store(true, Relaxed);
        return Some(script);
    }
    Script::of_debugged_function(function)
}

/// Moves come from the garbage collector's threads, and the rest from the isolate's own.
extern "C" fn handle(event: &Event) {
    let (isolate, [first, second, _]) = (event.isolate as usize, event.details);
    guarded(|| match (event.kind, event.code_kind) {
        (_, WASM) => {}
        (ADDED, _) => keeping_errno(|| {
            // SAFETY: V8 passes the name with its length.
            let label = unsafe { std::slice::from_raw_parts(first as *const u8, second) };
            code_map::add(
                isolate,
                &NewCode {
                    addresses: event.start..event.start + event.length,
                    is_bytecode: event.code_kind == BYTECODE,
                    label: &String::from_utf8_lossy(label),
                    script: event.function.copied().and_then(script_of),
                },
            );
        }),
        (MOVED, _) => code_map::move_code(isolate, event.start, first),
        (POSITION, BYTECODE) => {
            POSITIONS.with_borrow_mut(|all| all.push((first as i32, second as u32)));
        }
        (POSITIONS_END, BYTECODE) => POSITIONS.with_borrow_mut(|all| {
            code_map::announce_positions(isolate, event.start, all);
            all.clear();
        }),
        _ => {}
    });
}
