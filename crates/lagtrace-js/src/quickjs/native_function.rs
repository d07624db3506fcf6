//! Rust functions that JavaScript calls, with no conversion of their arguments.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::ops::Index;

use rquickjs::qjs::{self, JSValue};
use rquickjs::{Error, Exception, Result};

use super::context;
use super::raw_value::RawValue;

/// What a function was called with. An argument that is missing is `undefined`.
pub struct Call<'a> {
    pub this: &'a RawValue,
    arguments: &'a [RawValue],
}

impl Call<'_> {
    /// The arguments from that index on.
    #[inline]
    pub fn rest(&self, from: usize) -> &[RawValue] {
        self.arguments.get(from..).unwrap_or_default()
    }
}

impl Index<usize> for Call<'_> {
    type Output = RawValue;

    #[inline]
    fn index(&self, index: usize) -> &RawValue {
        const MISSING: &RawValue = &RawValue::UNDEFINED;
        self.arguments.get(index).unwrap_or(MISSING)
    }
}

/// A function that lasts as long as the process. `length` is only what its property says.
pub fn native_function<F>(name: &CStr, length: c_int, body: F) -> Result<RawValue>
where
    F: Fn(Call) -> Result<RawValue> + 'static,
{
    let body = Box::into_raw(Box::new(body)).cast();
    // SAFETY: `enter::<F>` gets back this pointer, which is to an `F` that is never freed.
    unsafe {
        RawValue::returned(qjs::JS_NewCClosure(
            context::raw(),
            Some(enter::<F>),
            name.as_ptr(),
            None,
            length,
            0,
            body,
        ))
    }
}

unsafe extern "C" fn enter<F: Fn(Call) -> Result<RawValue>>(
    _: *mut qjs::JSContext,
    this: JSValue,
    count: c_int,
    first: *mut JSValue,
    _: c_int,
    body: *mut c_void,
) -> JSValue {
    // SAFETY: `body` is from `native_function`. A `RawValue` is a `JSValue` in memory, and the
    // engine lends `this` and `count` arguments for the call.
    let (body, call) = unsafe {
        let arguments = match count {
            0 => &[][..],
            _ => std::slice::from_raw_parts(first.cast(), count as usize),
        };
        (&*body.cast::<F>(), Call { this: &*(&raw const this).cast(), arguments })
    };
    body(call).map_or_else(|error| throw(&error), RawValue::into_raw)
}

#[cold]
fn throw(error: &Error) -> JSValue {
    if !error.is_exception() {
        Exception::throw_type(&context::ctx(), &error.to_string());
    }
    qjs::JS_EXCEPTION
}
