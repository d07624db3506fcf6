//! `binding('timers')`: `setTimeout` and `setInterval`, and the methods of what they return.

use std::ffi::CStr;

use lagtrace_recorder::kind;
use rquickjs::function::Func;

use super::arguments::callback_argument;
use crate::engine::Js;
use crate::objects::timeout::{Handle, Timeouts};
use crate::quickjs::{Object, RawValue, Result, native_function};

const LONGEST_DELAY: f64 = i32::MAX as f64;

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let binding = exports.clone();
    exports.set(
        "setUp",
        Func::from(move |prototype, to_delay| define_functions(js, &binding, prototype, &to_delay)),
    )
}

/// `prototype` is that of timers. `to_delay` converts a delay that is not a number in range.
fn define_functions(
    js: Js,
    exports: &Object,
    prototype: RawValue,
    to_delay: &RawValue,
) -> Result<()> {
    let timeouts: &Timeouts = Box::leak(Box::new(Timeouts::new(js, prototype)?));
    exports.set("setTimeout", make_set(timeouts, false, to_delay.clone())?)?;
    exports.set("setInterval", make_set(timeouts, true, to_delay.clone())?)?;
    exports.set("clear", Func::from(|timer: Handle| timer.timeout.clear()))?;
    exports.set("refresh", Func::from(|timer: Handle| timer.refresh()))?;
    exports
        .set("setRef", Func::from(|timer: Handle, referenced| timer.timeout.set_ref(referenced)))?;
    exports.set("hasRef", Func::from(|timer: Handle| timer.timeout.referenced.get()))?;
    exports.set("idOf", Func::from(|timer: Handle| timer.id()))?;
    exports.set("withId", Func::from(|id| timeouts.with_id(id)))?;
    exports.set("isInReferencedTimeout", Func::from(|| timeouts.is_in_referenced_timeout()))?;

    // What Node's underscored fields read and write.
    exports.set("isLive", Func::from(|timer: Handle| timer.timeout.is_live()))?;
    exports.set("isCleared", Func::from(|timer: Handle| timer.timeout.is_cleared()))?;
    exports.set("delayOf", Func::from(|timer: Handle| timer.timeout.delay.get()))?;
    exports.set("repeats", Func::from(|timer: Handle| timer.timeout.repeats.get()))?;
    exports.set("callbackOf", Func::from(|timer: Handle| timer.timeout.callback.get()))?;
    exports.set(
        "setCallback",
        Func::from(|timer: Handle, callback| timer.timeout.callback.set(callback)),
    )?;
    exports.set(
        "retime",
        Func::from(|timer: Handle, delay, repeats| timer.timeout.retime(delay, repeats)),
    )
}

/// Makes `setTimeout` or `setInterval`.
fn make_set(timeouts: &'static Timeouts, repeats: bool, to_delay: RawValue) -> Result<RawValue> {
    let js = timeouts.js;
    let (name, kind): (&CStr, _) =
        if repeats { (c"setInterval", kind::INTERVAL) } else { (c"setTimeout", kind::TIMEOUT) };
    native_function(name, 5, move |call| {
        let callback = callback_argument(js, &call[0])?;
        let delay = match call[1].as_number() {
            Some(ms) if ms <= LONGEST_DELAY => ms.max(1.0),
            _ => {
                to_delay.call(&RawValue::UNDEFINED, &[call[1].clone()])?.as_number().unwrap_or(1.0)
            }
        };
        let work = js.work(kind, &callback);
        timeouts.start(work, callback, call.rest(2), delay, repeats)
    })
}
