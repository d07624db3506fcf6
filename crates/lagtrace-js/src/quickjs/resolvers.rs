//! Sees calls of a promise's `resolve` or `reject` that come too late to count.
//!
//! QuickJS has no hook for those. Its table of classes says which C function calls the objects of
//! each class, so that entry is replaced.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::ffi::c_int;
use std::mem::{ManuallyDrop, offset_of};

use rquickjs::qjs::{self, JSValue};

use super::layout::{self, class};
use super::memory::Memory;
use super::raw_value::RawValue;

/// A call that has had no effect.
pub struct LateCall {
    pub is_reject: bool,
    pub promise: RawValue,
    pub value: RawValue,
}

struct Watcher {
    memory: Memory,
    /// The same for both classes.
    original: qjs::JSClassCall,
    report: Box<dyn Fn(LateCall)>,
}

thread_local! {
    static WATCHER: ManuallyDrop<OnceCell<Watcher>> = const { ManuallyDrop::new(OnceCell::new()) };
}

/// Only the first `report` is kept.
pub fn watch_late_calls(memory: Memory, report: impl Fn(LateCall) + 'static) {
    let entries =
        [class::RESOLVE_FUNCTION, class::REJECT_FUNCTION].map(|class| memory.class_entry(class));
    let [Some(resolve), Some(reject)] = entries else { return };
    let [resolve, reject] = [resolve, reject]
        .map(|entry| (entry + offset_of!(layout::Class, call)) as *mut qjs::JSClassCall);
    WATCHER.with(|watcher| {
        // SAFETY: both point into the runtime's table, at entries that have the expected numbers,
        // and only this thread uses the table.
        watcher.get_or_init(|| unsafe {
            reject.write(Some(call_resolver));
            Watcher {
                memory,
                original: resolve.replace(Some(call_resolver)),
                report: Box::new(report),
            }
        });
    });
}

unsafe extern "C" fn call_resolver(
    ctx: *mut qjs::JSContext,
    function: JSValue,
    this: JSValue,
    count: c_int,
    arguments: *mut JSValue,
    flags: c_int,
) -> JSValue {
    let original = WATCHER.with(|watcher| {
        let Watcher { memory, original, report } = watcher.get()?;
        if let Some((promise, is_reject)) = memory.spent_resolver(function) {
            // SAFETY: the function keeps its promise alive, and the engine lends `count` arguments.
            let [promise, value] = unsafe {
                let value = if count > 0 { *arguments } else { qjs::JS_UNDEFINED };
                [promise, value]
                    .map(|lent| RawValue::returned(qjs::JS_DupValue(ctx, lent)).unwrap_or_default())
            };
            report(LateCall { is_reject, promise, value });
        }
        *original
    });
    // SAFETY: this is the call that the engine meant to make.
    original.map_or(qjs::JS_UNDEFINED, |call| unsafe {
        call(ctx, function, this, count, arguments, flags)
    })
}
