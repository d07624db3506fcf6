//! The thread's one context, so that values need not each carry it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering};

use rquickjs::qjs;

pub type Ctx = rquickjs::Ctx<'static>;

thread_local! {
    static CONTEXT: Cell<*mut qjs::JSContext> = const { Cell::new(ptr::null_mut()) };
}

/// # Safety
///
/// The context must never be freed, nor be used on another thread.
///
/// # Panics
///
/// If the process has had a context before: atoms and classes are kept in statics.
pub unsafe fn adopt(context: NonNull<qjs::JSContext>) {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    assert!(!IS_TAKEN.swap(true, Ordering::Relaxed), "a process can run only one program");
    CONTEXT.set(context.as_ptr());
}

/// The context, which is alive and belongs to this thread.
#[inline]
pub(super) fn raw() -> *mut qjs::JSContext {
    let context = CONTEXT.get();
    assert!(!context.is_null(), "this thread runs no JavaScript");
    context
}

pub(super) fn runtime() -> *mut qjs::JSRuntime {
    // SAFETY: the context is alive.
    unsafe { qjs::JS_GetRuntime(raw()) }
}

pub fn ctx() -> Ctx {
    // SAFETY: the context is not null, is never freed, and belongs to this thread.
    unsafe { Ctx::from_raw(NonNull::new_unchecked(raw())) }
}
