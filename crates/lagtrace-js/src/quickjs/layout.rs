//! Mirrors of private structs in `quickjs.c`.
//!
//! QuickJS's API cannot say which function a promise job will call, nor where the thread is while a
//! native function runs. Its memory can. Each struct here is a prefix of the original, with only
//! integers for fields, so any bytes make a valid one. The tests of sites and stacks fail if an
//! upgrade moves a field.

use rquickjs::qjs::JSValue;

/// An address in the engine's memory.
pub type Address = usize;

/// Numbers of the engine's own classes.
pub mod class {
    pub const FUNCTION: u16 = 13;
    pub const BOUND_FUNCTION: u16 = 14;
    pub const NATIVE_CLOSURE: u16 = 15;
    pub const GENERATOR_FUNCTION: u16 = 17;
    pub const PROMISE: u16 = 52;
    pub const RESOLVE_FUNCTION: u16 = 53;
    pub const REJECT_FUNCTION: u16 = 54;
    pub const ASYNC_FUNCTION: u16 = 55;
    pub const AWAIT_FULFILLED: u16 = 56;
    pub const AWAIT_REJECTED: u16 = 57;
    pub const ASYNC_GENERATOR_FUNCTION: u16 = 59;
    pub const ASYNC_GENERATOR: u16 = 60;
}

/// `OP_goto8 -1`: all that is left of `while (true) {}`.
pub const JUMP_TO_SELF: [u8; 2] = [242, 0xff];

/// The start of `JSRuntime`.
#[repr(C)]
pub struct RuntimeHead {
    _malloc_functions: [Address; 5],
    _malloc_count: usize,
    pub malloc_size: usize,
}

/// `JSRuntime` from `rt_info` on.
#[repr(C)]
pub struct RuntimeTables {
    _info: Address,
    _sizes: [i32; 4],
    _hash: Address,
    pub atoms: Address,
    _counts_and_seed: [u32; 4],
    _hash_keys: [u64; 6],
    pub classes: Address,
}

/// `JSClass`.
#[repr(C)]
pub struct Class {
    pub number: u32,
    _name: u32,
    _finalizer_and_marker: [Address; 2],
    pub call: Address,
    _exotic_methods: Address,
}

/// `JSPromiseFunctionData`.
#[repr(C)]
pub struct Resolver {
    pub promise: JSValue,
    pub pair: Address,
}

/// `JSPromiseFunctionDataResolved`, which a `resolve` shares with its `reject`.
#[repr(C)]
pub struct ResolverPair {
    _references: i32,
    pub was_called: u8,
}

/// `JSRuntime` from `current_stack_frame` on.
#[repr(C)]
pub struct RuntimeState {
    pub current_frame: Address,
    pub interrupt_handler: Address,
    _other_hooks: [Address; 8],
    pub jobs: Link,
}

/// `list_head`, of a circular list.
#[repr(C)]
pub struct Link {
    pub previous: Address,
    pub next: Address,
}

/// `JSJobEntry`. Its arguments follow it.
#[repr(C)]
pub struct Job {
    _link: Link,
    _context: Address,
    _function: Address,
    pub argument_count: i32,
    _arguments: [JSValue; 0],
}

/// `JSStackFrame`.
#[repr(C)]
pub struct Frame {
    pub caller: Address,
    pub function: JSValue,
    _variables: [Address; 3],
    /// Stored only by instructions that may call out, so the innermost frame's lags behind.
    pub pc: Address,
}

/// `JSObject`.
#[repr(C)]
pub struct Object {
    _link: Link,
    flags: u16,
    pub class: u16,
    /// Its prototype and the names of its properties. Objects that agree in those share one.
    pub shape: Address,
    pub properties: Address,
    pub weak_references: Address,
    /// What the class keeps; a function's [`Code`].
    pub data: Address,
}

impl Object {
    pub fn is_extensible(&self) -> bool {
        self.flags & 0b10 != 0
    }
}

/// `JSMallocBlockHeader`, which comes before every object.
#[repr(C)]
pub struct BlockHeader {
    _allocator_and_collector: u32,
    pub references: i32,
}

/// `JSFunctionBytecode`.
#[repr(C)]
pub struct Code {
    _link: Link,
    _flags: u16,
    pub start: Address,
    pub length: u32,
    pub name: u32,
    _variables: [Address; 2],
    _counts: [u16; 6],
    _constant_count: i32,
    _realm: Address,
    _constants: Address,
    pub file: u32,
    pub line: i32,
    pub column: i32,
    pub source_length: u32,
    pub line_table_length: u32,
    pub line_table: Address,
    pub source: Address,
}

/// `JSAsyncFunctionState`: a function that is waiting at an `await`.
#[repr(C)]
pub struct Suspended {
    _this: JSValue,
    _argument_count: i32,
    _throws: u8,
    pub frame: Frame,
}

/// `JSAsyncFunctionData`.
#[repr(C)]
pub struct AsyncCall {
    _link: Link,
    pub settlers: [JSValue; 2],
    _active: u8,
    pub suspended: Suspended,
}

/// `JSAsyncGeneratorData`.
#[repr(C)]
pub struct AsyncGenerator {
    _object: Address,
    _state: i32,
    pub suspended: Suspended,
}

/// `JSCFunctionDataRecord`. The values that it captured follow it.
#[repr(C)]
pub struct NativeClosure {
    _function: Address,
    _length: u8,
    pub captured_count: u8,
    _magic: u16,
    _captured: [JSValue; 0],
}

/// `JSString`, as built with `NDEBUG`. An atom's characters follow it.
#[repr(C)]
pub struct Text {
    length_and_width: u32,
    hash_and_kinds: u32,
    _next: u32,
    _weak_references: Address,
}

impl Text {
    pub fn length(&self) -> usize {
        (self.length_and_width & 0x7fff_ffff) as usize
    }

    /// UTF-16, as against Latin-1.
    pub fn is_wide(&self) -> bool {
        self.length_and_width >> 31 == 1
    }

    /// Whether this is an interned string that holds its own characters, as names from source code do.
    pub fn is_flat_atom(&self) -> bool {
        self.hash_and_kinds >> 28 == 0b0100
    }
}
