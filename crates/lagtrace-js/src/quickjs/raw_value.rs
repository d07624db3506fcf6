//! Values for the hot paths. rquickjs's count references to their context and check for panics at
//! every step, which costs as much as the call that they wrap.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::ops::Deref;

use rquickjs::qjs::{self, JSValue};
use rquickjs::{Error, FromJs, IntoJs, Result};

use super::atom::Atom;
use super::context::{self, Ctx};

pub type Value = rquickjs::Value<'static>;

/// A value of the thread's context. It owns one reference.
#[repr(transparent)]
pub struct RawValue(JSValue);

impl RawValue {
    pub const UNDEFINED: Self = Self(qjs::JS_UNDEFINED);
    pub const NULL: Self = Self(qjs::JS_NULL);

    /// Takes over what a call into the engine has returned.
    ///
    /// # Safety
    ///
    /// `value` must be an exception, or a value of the context that the caller owns.
    #[inline]
    pub(super) unsafe fn returned(value: JSValue) -> Result<Self> {
        let value = Self(value);
        if value.tag() == qjs::JS_TAG_EXCEPTION { Err(Error::Exception) } else { Ok(value) }
    }

    /// Only lends the value.
    #[inline]
    pub fn as_raw(&self) -> JSValue {
        self.0
    }

    #[inline]
    pub(super) fn into_raw(self) -> JSValue {
        ManuallyDrop::new(self).0
    }

    pub fn to_value(&self) -> Value {
        // SAFETY: the clone's reference passes to the `Value`.
        unsafe { Value::from_raw(context::ctx(), self.clone().into_raw()) }
    }

    /// Converts anything that rquickjs can.
    pub fn of(value: impl IntoJs<'static>) -> Result<Self> {
        value.into_js(&context::ctx()).map(|value| Self::from(&value))
    }

    #[inline]
    pub fn string(text: &str) -> Result<Self> {
        // SAFETY: the engine copies the text.
        unsafe {
            Self::returned(qjs::JS_NewStringLen(
                context::raw(),
                text.as_ptr().cast(),
                text.len() as _,
            ))
        }
    }

    #[inline]
    pub fn object(prototype: &Self) -> Result<Self> {
        // SAFETY: the prototype is alive.
        unsafe { Self::returned(qjs::JS_NewObjectProto(context::raw(), prototype.0)) }
    }

    #[inline]
    fn tag(&self) -> i32 {
        // SAFETY: this only takes the value apart.
        unsafe { qjs::JS_VALUE_GET_TAG(self.0) }
    }

    #[inline]
    fn is_counted(&self) -> bool {
        // SAFETY: this only takes the value apart.
        unsafe { qjs::JS_VALUE_HAS_REF_COUNT(self.0) }
    }

    #[inline]
    pub fn is_undefined(&self) -> bool {
        self.tag() == qjs::JS_TAG_UNDEFINED
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.tag() == qjs::JS_TAG_NULL
    }

    #[inline]
    pub fn is_string(&self) -> bool {
        matches!(self.tag(), qjs::JS_TAG_STRING | qjs::JS_TAG_STRING_ROPE)
    }

    #[inline]
    pub fn is_function(&self) -> bool {
        // SAFETY: the value is alive.
        self.tag() == qjs::JS_TAG_OBJECT && unsafe { qjs::JS_IsFunction(context::raw(), self.0) }
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        // SAFETY: the value is alive.
        unsafe { qjs::JS_IsArray(self.0) }
    }

    #[inline]
    pub fn is_truthy(&self) -> bool {
        // SAFETY: the value is alive.
        !self.is_undefined() && unsafe { qjs::JS_ToBool(context::raw(), self.0) } > 0
    }

    /// `===`.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        // SAFETY: both values are alive.
        unsafe { qjs::JS_IsStrictEqual(context::raw(), self.0, other.0) }
    }

    /// `None` for anything but a number.
    #[inline]
    pub fn as_number(&self) -> Option<f64> {
        // SAFETY: each arm reads the part of the value that its tag says is there.
        unsafe {
            match self.tag() {
                qjs::JS_TAG_INT => Some(qjs::JS_VALUE_GET_INT(self.0).into()),
                tag if qjs::JS_TAG_IS_FLOAT64(tag) => Some(qjs::JS_VALUE_GET_FLOAT64(self.0)),
                _ => None,
            }
        }
    }

    /// `value | 0`.
    #[inline]
    pub fn to_integer(&self) -> Result<i32> {
        let mut integer = 0;
        // SAFETY: the value is alive, and the out-pointer is to a local.
        succeeded(unsafe { qjs::JS_ToInt32(context::raw(), &mut integer, self.0) })?;
        Ok(integer)
    }

    /// `String(value)`.
    #[inline]
    pub fn to_text(&self) -> Result<Text> {
        let mut length = 0;
        // SAFETY: the value is alive, and the out-pointer is to a local.
        let start = unsafe { qjs::JS_ToCStringLen2(context::raw(), &mut length, self.0, false) };
        if start.is_null() {
            return Err(Error::Exception);
        }
        Ok(Text { start: start.cast(), length: length as usize })
    }

    /// A number that this name has for as long as it is interned, as an [`Atom`] is for good.
    #[inline]
    pub fn name_number(&self) -> Result<u32> {
        // SAFETY: the value is alive, and the atom is freed once.
        unsafe {
            let atom = qjs::JS_ValueToAtom(context::raw(), self.0);
            qjs::JS_FreeAtom(context::raw(), atom);
            if atom == 0 { Err(Error::Exception) } else { Ok(atom) }
        }
    }

    #[inline]
    pub fn get(&self, name: Atom) -> Result<Self> {
        // SAFETY: the value and the atom are alive.
        unsafe { Self::returned(qjs::JS_GetProperty(context::raw(), self.0, name.0)) }
    }

    #[inline]
    pub fn at(&self, index: u32) -> Result<Self> {
        // SAFETY: the value is alive.
        unsafe { Self::returned(qjs::JS_GetPropertyUint32(context::raw(), self.0, index)) }
    }

    /// Assigns, as JavaScript would.
    #[inline]
    pub fn set(&self, name: Atom, value: Self) -> Result<()> {
        // SAFETY: the object and the atom are alive, and the call takes over `value`.
        succeeded(unsafe { qjs::JS_SetProperty(context::raw(), self.0, name.0, value.into_raw()) })
    }

    /// Gives the object a property of its own, with no look at its prototypes.
    #[inline]
    pub fn define(&self, name: Atom, value: Self) -> Result<()> {
        let flags = qjs::JS_PROP_C_W_E as c_int;
        // SAFETY: as in `set`.
        succeeded(unsafe {
            qjs::JS_DefinePropertyValue(context::raw(), self.0, name.0, value.into_raw(), flags)
        })
    }

    #[inline]
    pub fn call(&self, this: &Self, arguments: &[Self]) -> Result<Self> {
        let (count, first) = as_c_array(arguments);
        // SAFETY: all the values are alive, and the engine only borrows them.
        unsafe { Self::returned(qjs::JS_Call(context::raw(), self.0, this.0, count, first)) }
    }

    /// Calls the object's method.
    #[inline]
    pub fn invoke(&self, method: Atom, arguments: &[Self]) -> Result<Self> {
        self.get(method)?.call(self, arguments)
    }

    /// `new`.
    pub fn construct(&self, arguments: &[Self]) -> Result<Self> {
        let (count, first) = as_c_array(arguments);
        // SAFETY: as in `call`.
        unsafe { Self::returned(qjs::JS_CallConstructor(context::raw(), self.0, count, first)) }
    }
}

/// The engine copies arguments that come from outside before it changes them.
#[inline]
fn as_c_array(values: &[RawValue]) -> (c_int, *mut JSValue) {
    (values.len() as c_int, values.as_ptr().cast_mut().cast())
}

#[inline]
fn succeeded(status: c_int) -> Result<()> {
    if status < 0 { Err(Error::Exception) } else { Ok(()) }
}

impl Clone for RawValue {
    #[inline]
    fn clone(&self) -> Self {
        if self.is_counted() {
            // SAFETY: the value is alive.
            unsafe { qjs::JS_DupValue(context::raw(), self.0) };
        }
        Self(self.0)
    }
}

impl Drop for RawValue {
    #[inline]
    fn drop(&mut self) {
        if self.is_counted() {
            // SAFETY: this gives up the reference that the value owns.
            unsafe { qjs::JS_FreeValue(context::raw(), self.0) };
        }
    }
}

impl Default for RawValue {
    fn default() -> Self {
        Self::UNDEFINED
    }
}

impl From<bool> for RawValue {
    #[inline]
    fn from(flag: bool) -> Self {
        Self(if flag { qjs::JS_TRUE } else { qjs::JS_FALSE })
    }
}

impl From<i32> for RawValue {
    #[inline]
    fn from(integer: i32) -> Self {
        Self(qjs::JS_MKVAL(qjs::JS_TAG_INT, integer))
    }
}

impl From<&Value> for RawValue {
    fn from(value: &Value) -> Self {
        Self::clone(&ManuallyDrop::new(Self(value.as_raw())))
    }
}

impl FromJs<'static> for RawValue {
    fn from_js(_: &Ctx, value: Value) -> Result<Self> {
        Ok(Self::from(&value))
    }
}

impl IntoJs<'static> for RawValue {
    fn into_js(self, _: &Ctx) -> Result<Value> {
        Ok(self.to_value())
    }
}

/// A string as UTF-8, except that a lone surrogate is three bytes that are not.
pub struct Text {
    start: *const u8,
    length: usize,
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the engine keeps these bytes until they are freed.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

impl Text {
    pub fn lossy(&self) -> std::borrow::Cow<'_, str> {
        // The check alone is several times faster than the lossy conversion.
        str::from_utf8(self).map_or_else(|_| String::from_utf8_lossy(self), Into::into)
    }
}

impl Drop for Text {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the engine made this text, and it is freed once.
        unsafe { qjs::JS_FreeCString(context::raw(), self.start.cast()) };
    }
}
