//! Reading the engine's strings and typed arrays in place.
#![allow(unsafe_code)]

use std::borrow::Cow;

use rquickjs::{ArrayBuffer, FromJs, TypedArray, qjs};

use crate::quickjs::{Ctx, RawValue, Result, Text, Value};

pub type JsString = rquickjs::String<'static>;

/// An argument that is a `Uint8Array`, an `ArrayBuffer`, or a string taken as UTF-8.
pub enum Bytes {
    Array(TypedArray<'static, u8>),
    Memory(ArrayBuffer<'static>),
    Text(Text),
}

impl FromJs<'static> for Bytes {
    fn from_js(_: &Ctx, value: Value) -> Result<Self> {
        Self::of(&RawValue::from(&value))
    }
}

impl Bytes {
    #[inline]
    pub fn of(value: &RawValue) -> Result<Self> {
        if value.is_string() {
            value.to_text().map(Self::Text)
        } else if is_array_buffer(value) {
            value.to_value().get().map(Self::Memory)
        } else {
            TypedArray::from_value(value.to_value()).map(Self::Array)
        }
    }

    /// Lends the bytes to `read`, which must not call into JavaScript.
    pub fn with<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        match self {
            // SAFETY: only JavaScript can detach, resize or write to the array, and none runs in `read`.
            Self::Array(array) => read(unsafe { array.as_bytes() }.unwrap_or_default()),
            // SAFETY: as above.
            Self::Memory(memory) => read(unsafe { memory.as_bytes() }.unwrap_or_default()),
            Self::Text(text) => read(&without_lone_surrogates(text)),
        }
    }
}

/// rquickjs finds this out by having the engine throw, which is slow.
fn is_array_buffer(value: &RawValue) -> bool {
    // SAFETY: the value is alive, and the call only reads its class.
    unsafe { qjs::JS_IsArrayBuffer(value.as_raw()) }
}

/// The engine writes a lone surrogate as three bytes that are not UTF-8. Node writes U+FFFD.
fn without_lone_surrogates(text: &[u8]) -> Cow<'_, [u8]> {
    let mut fixed = Cow::Borrowed(text);
    for at in memchr::memchr_iter(0xED, text).filter(|&at| text[at + 1] >= 0xA0) {
        fixed.to_mut()[at..at + 3].copy_from_slice("\u{FFFD}".as_bytes());
    }
    fixed
}

/// Lends a string's UTF-16 code units to `read`, lone surrogates included.
pub fn with_code_units<T>(text: &JsString, read: impl FnOnce(&[u16]) -> T) -> Result<T> {
    let (ctx, mut length) = (text.ctx().as_raw().as_ptr(), 0);
    // SAFETY: unless it throws, the engine gives `length` units, which stay until they are freed.
    unsafe {
        let units = qjs::JS_ToCStringLenUTF16(ctx, &mut length, text.as_raw());
        if units.is_null() {
            return Err(rquickjs::Error::Exception);
        }
        let result = read(std::slice::from_raw_parts(units, length as usize));
        qjs::JS_FreeCStringUTF16(ctx, units);
        Ok(result)
    }
}

pub fn from_code_units(ctx: Ctx, units: &[u16]) -> Result<Value> {
    // SAFETY: the engine copies the units, and the `Value` owns what it returns.
    let text = unsafe {
        let raw = qjs::JS_NewStringUTF16(ctx.as_raw().as_ptr(), units.as_ptr(), units.len() as _);
        Value::from_raw(ctx, raw)
    };
    if text.is_exception() { Err(rquickjs::Error::Exception) } else { Ok(text) }
}
