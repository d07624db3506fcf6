//! JavaScript objects that hold a Rust value.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering};

use rquickjs::qjs::{self, JSValue};
use rquickjs::{Error, FromJs, IntoJs, Result};

use super::context::{self, Ctx};
use super::raw_value::{RawValue, Value};

/// Implemented by [`native_class`].
///
/// # Safety
///
/// `class_id` must be this type's alone, and `visit_values` may visit only values that `self`
/// owns, each once.
pub unsafe trait Native: Sized + 'static {
    /// 0 until the first instance is made.
    fn class_id() -> &'static AtomicU32;

    fn visit_values(&self, visit: &mut dyn FnMut(&RawValue));
}

/// Lets objects hold a Rust type, given its fields that hold JavaScript values. The cycle
/// collector follows those.
macro_rules! native_class {
    ($name:ident $(, $field:ident)*) => {
        #[allow(unsafe_code)]
        // SAFETY: the static is this type's, and the pattern allows each field only once.
        unsafe impl $crate::quickjs::Native for $name {
            #[inline]
            fn class_id() -> &'static std::sync::atomic::AtomicU32 {
                static ID: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
                &ID
            }

            fn visit_values(&self, _visit: &mut dyn FnMut(&$crate::quickjs::RawValue)) {
                let Self { $($field,)* .. } = self;
                $($crate::quickjs::HoldsValues::visit($field, _visit);)*
            }
        }
    };
}
pub(crate) use native_class;

/// A field that owns JavaScript values.
pub trait HoldsValues {
    fn visit(&self, visit: &mut dyn FnMut(&RawValue));
}

impl HoldsValues for RawValue {
    fn visit(&self, visit: &mut dyn FnMut(&RawValue)) {
        visit(self);
    }
}

impl HoldsValues for Box<[RawValue]> {
    fn visit(&self, visit: &mut dyn FnMut(&RawValue)) {
        self.iter().for_each(visit);
    }
}

impl<T: Native> HoldsValues for Instance<T> {
    fn visit(&self, visit: &mut dyn FnMut(&RawValue)) {
        visit(&self.as_value());
    }
}

impl HoldsValues for ValueCell {
    fn visit(&self, visit: &mut dyn FnMut(&RawValue)) {
        let value = self.take();
        visit(&value);
        self.set(value);
    }
}

/// A field that can be changed. It is `undefined` at first.
#[derive(Default)]
pub struct ValueCell(Cell<RawValue>);

impl ValueCell {
    #[inline]
    pub fn new(value: RawValue) -> Self {
        Self(Cell::new(value))
    }

    #[inline]
    pub fn get(&self) -> RawValue {
        let value = self.take();
        self.set(value.clone());
        value
    }

    #[inline]
    pub fn set(&self, value: RawValue) {
        self.0.set(value);
    }

    #[inline]
    pub fn take(&self) -> RawValue {
        self.0.take()
    }

    /// Whether it holds anything but `undefined`.
    #[inline]
    pub fn is_set(&self) -> bool {
        let value = self.take();
        let is_set = !value.is_undefined();
        self.set(value);
        is_set
    }
}

/// An object that holds a `T`. It is one word, so that a callback can capture it with no allocation.
pub struct Instance<T: Native> {
    object: NonNull<c_void>,
    holds: PhantomData<T>,
}

impl<T: Native> Instance<T> {
    /// `prototype` may be `null`.
    #[inline]
    pub fn new(prototype: &RawValue, held: T) -> Result<Self> {
        const { assert!(align_of::<T>() <= 8 && size_of::<T>() > 0) };
        let class = match T::class_id().load(Ordering::Relaxed) {
            0 => register::<T>(),
            class => class,
        };
        // SAFETY: the engine's allocator gives room for a `T`, aligned to 8, which `finalize` frees.
        // Until the room is set, the object holds null, which `finalize` and `mark` allow for.
        unsafe {
            let object = qjs::JS_NewObjectProtoClass(context::raw(), prototype.as_raw(), class);
            let object = RawValue::returned(object)?;
            let room = NonNull::new(qjs::js_malloc(context::raw(), size_of::<T>() as _));
            let room = room.ok_or(Error::Exception)?;
            room.cast().write(held);
            qjs::JS_SetOpaque(object.as_raw(), room.as_ptr());
            Ok(Self::holding(object))
        }
    }

    /// `None` if `value` is no such object.
    #[inline]
    pub fn of(value: &RawValue) -> Option<Self> {
        // SAFETY: the value is alive, and only an object of this class has an opaque pointer for it.
        unsafe { held_by::<T>(value.as_raw()).map(|_| Self::holding(value.clone())) }
    }

    /// # Safety
    ///
    /// `object` must hold a `T`.
    #[inline]
    unsafe fn holding(object: RawValue) -> Self {
        // SAFETY: an object's pointer is not null.
        let object = unsafe { NonNull::new_unchecked(qjs::JS_VALUE_GET_PTR(object.into_raw())) };
        Self { object, holds: PhantomData }
    }

    /// The object, without a reference of its own.
    #[inline]
    fn as_value(&self) -> ManuallyDrop<RawValue> {
        let value = qjs::JS_MKPTR(qjs::JS_TAG_OBJECT, self.object.as_ptr());
        // SAFETY: the object is alive, and the result does not free it.
        ManuallyDrop::new(unsafe { RawValue::returned(value).unwrap_unchecked() })
    }

    /// Only lends the object.
    #[inline]
    pub fn as_raw(&self) -> JSValue {
        self.as_value().as_raw()
    }

    #[inline]
    pub fn to_raw(&self) -> RawValue {
        RawValue::clone(&self.as_value())
    }
}

/// # Safety
///
/// `value` must be alive.
#[inline]
unsafe fn held_by<T: Native>(value: JSValue) -> Option<NonNull<T>> {
    // SAFETY: the caller vouches for the value. No object has the class 0.
    NonNull::new(unsafe { qjs::JS_GetOpaque(value, T::class_id().load(Ordering::Relaxed)) }.cast())
}

#[cold]
fn register<T: Native>() -> u32 {
    let definition = qjs::JSClassDef {
        class_name: c"Object".as_ptr(),
        finalizer: Some(finalize::<T>),
        gc_mark: Some(mark::<T>),
        call: None,
        exotic: ptr::null_mut(),
    };
    let mut class = 0;
    // SAFETY: the runtime is alive, and copies the definition.
    let status = unsafe {
        qjs::JS_NewClassID(context::runtime(), &mut class);
        qjs::JS_NewClass(context::runtime(), class, &definition)
    };
    assert_eq!(status, 0, "the engine is out of memory");
    T::class_id().store(class, Ordering::Relaxed);
    class
}

unsafe extern "C" fn finalize<T: Native>(runtime: *mut qjs::JSRuntime, object: JSValue) {
    // SAFETY: the engine calls this once, when nothing can reach the object any more.
    unsafe {
        if let Some(held) = held_by::<T>(object) {
            held.drop_in_place();
            qjs::js_free_rt(runtime, held.as_ptr().cast());
        }
    }
}

unsafe extern "C" fn mark<T: Native>(
    runtime: *mut qjs::JSRuntime,
    object: JSValue,
    marker: qjs::JS_MarkFunc,
) {
    // SAFETY: the object is alive, and owns the values that it visits.
    unsafe {
        if let Some(held) = held_by::<T>(object) {
            held.as_ref()
                .visit_values(&mut |value| qjs::JS_MarkValue(runtime, value.as_raw(), marker));
        }
    }
}

impl<T: Native> Deref for Instance<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the object holds a `T` for as long as this reference to it lasts.
        unsafe { held_by::<T>(self.as_raw()).unwrap_unchecked().as_ref() }
    }
}

impl<T: Native> Clone for Instance<T> {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: it is the same object.
        unsafe { Self::holding(self.to_raw()) }
    }
}

impl<T: Native> Drop for Instance<T> {
    #[inline]
    fn drop(&mut self) {
        drop(ManuallyDrop::into_inner(self.as_value()));
    }
}

impl<T: Native> FromJs<'static> for Instance<T> {
    fn from_js(_: &Ctx, mut value: Value) -> Result<Self> {
        // Reactive state hands its values back inside proxies.
        while let Some(proxy) = value.as_proxy() {
            value = proxy.target()?.into_value();
        }
        Self::of(&RawValue::from(&value))
            .ok_or_else(|| Error::new_from_js(value.type_name(), "handle"))
    }
}

impl<T: Native> IntoJs<'static> for Instance<T> {
    fn into_js(self, _: &Ctx) -> Result<Value> {
        Ok(self.as_value().to_value())
    }
}
