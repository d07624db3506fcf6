//! The few calls of Node-API that the probe needs.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use super::imports::imports;

pub type RawEnv = *mut c_void;
pub type CallInfo = *mut c_void;
pub type Function = unsafe extern "C" fn(RawEnv, CallInfo) -> Value;

/// A JavaScript value in the current handle scope, or null. It is also a `v8::Local`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Value(pub *mut c_void);

impl Value {
    pub const EMPTY: Self = Self(null_mut());

    pub fn non_empty(self) -> Option<Self> {
        (!self.0.is_null()).then_some(self)
    }
}

imports! {
    Napi {
        c"napi_get_cb_info" fn arguments(RawEnv, CallInfo, &mut usize, *mut Value, *mut Value, *mut *mut c_void) -> c_int;
        c"napi_get_value_double" fn number(RawEnv, Value, &mut f64) -> c_int;
        c"napi_get_value_string_utf8" fn text(RawEnv, Value, *mut u8, usize, &mut usize) -> c_int;
        c"napi_get_value_string_latin1" fn bytes(RawEnv, Value, *mut u8, usize, &mut usize) -> c_int;
        c"napi_create_external_arraybuffer" fn view(RawEnv, usize, usize, *const c_void, *const c_void, &mut Value) -> c_int;
        c"napi_get_value_int32" fn integer(RawEnv, Value, &mut i32) -> c_int;
        c"napi_create_int32" fn new_integer(RawEnv, i32, &mut Value) -> c_int;
        c"napi_create_reference" fn keep(RawEnv, Value, u32, &mut *mut c_void) -> c_int;
        c"napi_get_reference_value" fn kept(RawEnv, *mut c_void, &mut Value) -> c_int;
        c"napi_call_function" fn call(RawEnv, Value, Value, usize, *const Value, &mut Value) -> c_int;
        c"napi_get_and_clear_last_exception" fn take_exception(RawEnv, &mut Value) -> c_int;
        c"napi_typeof" fn type_of(RawEnv, Value, &mut c_int) -> c_int;
        c"napi_create_double" fn new_number(RawEnv, f64, &mut Value) -> c_int;
        c"napi_create_string_utf8" fn new_text(RawEnv, *const u8, usize, &mut Value) -> c_int;
        c"napi_create_function" fn new_function(RawEnv, *const c_char, usize, Function, *const c_void, &mut Value) -> c_int;
        c"napi_set_named_property" fn set(RawEnv, Value, *const c_char, Value) -> c_int;
        c"napi_open_handle_scope" fn open_scope(RawEnv, &mut *mut c_void) -> c_int;
        c"napi_close_handle_scope" fn close_scope(RawEnv, *mut c_void) -> c_int;
        c"napi_get_uv_event_loop" fn event_loop(RawEnv, &mut *mut c_void) -> c_int;
        c"napi_add_env_cleanup_hook" fn on_cleanup(RawEnv, extern "C" fn(*mut c_void), *mut c_void) -> c_int;
    }
}

/// This thread's Node. It is dropped with the probe, before Node frees it.
#[derive(Clone, Copy)]
pub struct Env {
    raw: RawEnv,
    api: &'static Napi,
}

// SAFETY, for every call below: `raw` is this thread's live environment, Node-API checks its other
// arguments, and results go to locals.
#[allow(clippy::undocumented_unsafe_blocks)]
impl Env {
    /// # Safety
    /// `raw` must be what Node passed to the calling function.
    #[inline]
    pub unsafe fn new(raw: RawEnv) -> Option<Self> {
        Some(Self { raw, api: Napi::get()? })
    }

    #[inline]
    pub fn arguments<const COUNT: usize>(self, call: CallInfo) -> [Value; COUNT] {
        let (mut values, mut count) = ([Value::EMPTY; COUNT], COUNT);
        unsafe {
            (self.api.arguments)(
                self.raw,
                call,
                &mut count,
                values.as_mut_ptr(),
                null_mut(),
                null_mut(),
            )
        };
        values
    }

    /// NaN if it is no number.
    #[inline]
    pub fn number(self, value: Value) -> f64 {
        let mut number = f64::NAN;
        unsafe { (self.api.number)(self.raw, value, &mut number) };
        number
    }

    /// Empty if it is no string.
    pub fn text(self, value: Value) -> String {
        let mut length = 0;
        unsafe { (self.api.text)(self.raw, value, null_mut(), 0, &mut length) };
        let mut bytes = vec![0; length + 1];
        unsafe { (self.api.text)(self.raw, value, bytes.as_mut_ptr(), bytes.len(), &mut length) };
        String::from_utf8_lossy(&bytes[..length]).into_owned()
    }

    /// 0 if it is no number.
    #[inline]
    pub fn integer(self, value: Value) -> i32 {
        let mut integer = 0;
        unsafe { (self.api.integer)(self.raw, value, &mut integer) };
        integer
    }

    /// As much of a string as fits in `room`, with `%` for what is not ASCII. Empty if it is none.
    #[inline]
    pub fn ascii(self, value: Value, room: &mut [u8]) -> &str {
        let mut length = 0;
        unsafe { (self.api.bytes)(self.raw, value, room.as_mut_ptr(), room.len(), &mut length) };
        room[..length].iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'%');
        str::from_utf8(&room[..length]).unwrap_or_default()
    }

    /// An `ArrayBuffer` over memory that outlives this thread's JavaScript.
    pub fn view(self, memory: std::ops::Range<usize>) -> Value {
        let mut value = Value::EMPTY;
        unsafe {
            (self.api.view)(self.raw, memory.start, memory.len(), null(), null(), &mut value)
        };
        value
    }

    #[inline]
    fn type_of(self, value: Value) -> c_int {
        let mut kind = 0;
        unsafe { (self.api.type_of)(self.raw, value, &mut kind) };
        kind
    }

    pub fn is_object(self, value: Value) -> bool {
        const OBJECT: c_int = 6;
        self.type_of(value) == OBJECT
    }

    #[inline]
    pub fn is_function(self, value: Value) -> bool {
        const FUNCTION: c_int = 7;
        self.type_of(value) == FUNCTION
    }

    #[inline]
    pub fn new_integer(self, integer: i32) -> Value {
        let mut value = Value::EMPTY;
        unsafe { (self.api.new_integer)(self.raw, integer, &mut value) };
        value
    }

    pub fn address(self) -> usize {
        self.raw as usize
    }

    /// Keeps a function for as long as this thread's Node lives.
    pub fn keep(self, function: Value) -> Option<Callback> {
        let mut reference = null_mut();
        let status = unsafe { (self.api.keep)(self.raw, function, 1, &mut reference) };
        (status == 0).then_some(Callback { env: self, reference })
    }

    #[inline]
    pub fn new_number(self, number: f64) -> Value {
        let mut value = Value::EMPTY;
        unsafe { (self.api.new_number)(self.raw, number, &mut value) };
        value
    }

    pub fn new_text(self, text: &str) -> Value {
        let mut value = Value::EMPTY;
        unsafe { (self.api.new_text)(self.raw, text.as_ptr(), text.len(), &mut value) };
        value
    }

    pub fn export(self, exports: Value, name: &CStr, function: Function) {
        let (mut value, length) = (Value::EMPTY, name.count_bytes());
        unsafe {
            (self.api.new_function)(self.raw, name.as_ptr(), length, function, null(), &mut value)
        };
        unsafe { (self.api.set)(self.raw, exports, name.as_ptr(), value) };
    }

    /// Values made by `act` are released when it returns.
    pub fn in_scope<T>(self, act: impl FnOnce() -> T) -> T {
        struct Scope(Env, *mut c_void);
        impl Drop for Scope {
            fn drop(&mut self) {
                unsafe { (self.0.api.close_scope)(self.0.raw, self.1) };
            }
        }
        let mut scope = Scope(self, null_mut());
        unsafe { (self.api.open_scope)(self.raw, &mut scope.1) };
        act()
    }

    pub fn event_loop(self) -> *mut c_void {
        let mut event_loop = null_mut();
        unsafe { (self.api.event_loop)(self.raw, &mut event_loop) };
        event_loop
    }

    /// Node aborts if the same hook is added twice.
    pub fn on_cleanup(self, hook: extern "C" fn(*mut c_void)) {
        unsafe { (self.api.on_cleanup)(self.raw, hook, null_mut()) };
    }
}

/// A function of the probe's script.
pub struct Callback {
    env: Env,
    reference: *mut c_void,
}

impl Callback {
    /// Whether it returns a number other than 0. Call it only where libuv could call JavaScript.
    /// No tick or promise job runs after it.
    pub fn ask(&self, argument: i32) -> bool {
        let Self { env, reference } = *self;
        env.in_scope(|| {
            let (mut function, mut result, argument) =
                (Value::EMPTY, Value::EMPTY, env.new_integer(argument));
            // SAFETY: the environment is this thread's, and the reference is its own.
            unsafe {
                (env.api.kept)(env.raw, reference, &mut function);
                if (env.api.call)(env.raw, function, function, 1, &argument, &mut result) != 0 {
                    (env.api.take_exception)(env.raw, &mut result);
                    return false;
                }
            }
            env.integer(result) != 0
        })
    }
}
